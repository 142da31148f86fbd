package dev.weir.runtime.memory;

import dev.weir.runtime.spi.Region;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.tracing.ReadExtent;
import dev.weir.tensor.DataType;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** A buffer or a slice, as the runtime's internals see it. It is immutable. */
public final class BufferRange {
  private final BufferAllocation allocation;
  private final DataType type;
  private final long byteOffset;
  private final Region region;
  private final Object handle;

  // The allocation's, copied here because every launch needs them.
  private final PendingWork users;
  private final @Nullable HostAccessTracker hostAccesses;

  /**
   * A range of an allocation.
   *
   * @param handle the program's object, which names the range in messages. The range keeps it
   *     reachable, so a buffer that a graph or a pending command uses is not reported as leaked
   */
  public BufferRange(
      BufferAllocation allocation, DataType type, long byteOffset, long bytes, Object handle) {
    this.allocation = allocation;
    this.type = type;
    this.byteOffset = byteOffset;
    this.handle = handle;
    BackingStore store = allocation.store;
    region = new Region(store.memory(), store.offset() + byteOffset, bytes, allocation.id());
    users = store.users();
    hostAccesses = allocation.hostAccesses;
  }

  public BufferAllocation allocation() {
    return allocation;
  }

  public DataType type() {
    return type;
  }

  /** Where it starts in the whole buffer. */
  public long byteOffset() {
    return byteOffset;
  }

  public long bytes() {
    return region.bytes();
  }

  /** How many elements it has. */
  public long length() {
    return bytes() / type.bytes();
  }

  /** The same bytes, as the driver sees them. */
  public Region region() {
    return region;
  }

  /** Some of its bytes, which messages call by the name of the whole. */
  public BufferRange part(long offset, long partBytes) {
    return new BufferRange(allocation, type, byteOffset + offset, partBytes, handle);
  }

  /** Notes that the stream's latest command uses this range's allocation. */
  public void usedBy(StreamTimeline stream) {
    usedBy(stream, stream);
  }

  /**
   * The same for a stream of any device.
   *
   * @param proxy a timeline of the range's own device, whose last tick ends after that command
   */
  public void usedBy(StreamTimeline stream, StreamTimeline proxy) {
    users.add(proxy, proxy.lastTick());
    if (hostAccesses != null) {
      hostAccesses.commandEnqueued(stream);
    }
  }

  /** A read of every byte. */
  public BufferAccess read() {
    return new BufferAccess(this, false, ReadExtent.ALL);
  }

  /** A read that may need only a part of the range. */
  public BufferAccess partialRead() {
    return new BufferAccess(this, false, ReadExtent.SOME);
  }

  public BufferAccess write() {
    return new BufferAccess(this, true);
  }

  /**
   * How many bytes after this range's start another starts, or nothing if they cannot share bytes.
   * Wrapped memory can alias another buffer, so addresses decide where the driver has them. A
   * closed buffer overlaps nothing: its memory may have been reused, and the error to report is
   * that it is closed.
   */
  public OptionalLong distanceTo(BufferRange other) {
    if (allocation.isClosed()
        || other.allocation.isClosed()
        || allocation.device() != other.allocation.device()) {
      return OptionalLong.empty();
    }
    long distance = other.region.offset() - region.offset();
    if (!region.memory().equals(other.region.memory())) {
      OptionalLong mine = region.memory().address();
      OptionalLong theirs = other.region.memory().address();
      if (mine.isEmpty() || theirs.isEmpty()) {
        return OptionalLong.empty();
      }
      distance += theirs.getAsLong() - mine.getAsLong();
    }
    return OptionalLong.of(distance);
  }

  /** Whether the two share bytes. */
  public boolean overlaps(BufferRange other) {
    OptionalLong distance = distanceTo(other);
    return distance.isPresent()
        && distance.getAsLong() < bytes()
        && -distance.getAsLong() < other.bytes();
  }

  public boolean contains(BufferRange other) {
    return allocation == other.allocation
        && byteOffset <= other.byteOffset
        && other.byteOffset + other.bytes() <= byteOffset + bytes();
  }

  @Override
  public String toString() {
    return handle.toString();
  }
}
