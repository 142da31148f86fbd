package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.Handle;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.RecordedStreams;
import org.jspecify.annotations.Nullable;

/**
 * One allocation, with its shadow state. Once it is freed it keeps only what a finding would quote.
 */
public final class TrackedBuffer extends Handle {
  private final long bytes;
  private final @Nullable String stream;

  /** What findings call it in place of its id, if the trace gave that. */
  public @Nullable String label;

  /** The allocator's pool that it belongs to, if the trace gave one. */
  public @Nullable String pool;

  /** Whether its {@code alloc} marks only its first use, so that its allocator is unknown. */
  public boolean allocationUnseen;

  /** Whether its memory stays reserved for a graph after its free. */
  public boolean retained;

  /** Whether a command has accessed it. */
  public boolean accessed;

  /**
   * For a stream-ordered allocation, what an access must happen after for the memory to be valid.
   * Null if there is no such work, or it is complete.
   */
  public @Nullable CausalPast allocationPast;

  /** The streams that its allocator will wait for; null if none was ever recorded. */
  public @Nullable RecordedStreams recordedStreams;

  // The accesses made through it while it is live, by offset: the latest ones, and the rest.
  @Nullable RecentAccesses recent;
  @Nullable AccessHistory history;

  /** Its addresses, while it is live and if the trace gave them. */
  AddressRegion.@Nullable BufferExtent extent;

  /** The address space and the first address of its latest extent, which a replay uses again. */
  @Nullable AddressSpace space;

  long address;

  /** Its position in the order in which buffers ended, from 1. */
  long endOrdinal;

  /** Creates the buffer that the current event allocates, on a stream or on none. */
  public TrackedBuffer(String id, long bytes, @Nullable String stream, CurrentEvent currentEvent) {
    super(id, currentEvent);
    this.bytes = bytes;
    this.stream = stream;
  }

  @Override
  public String name() {
    return label != null ? label : id();
  }

  /** Its size in bytes. */
  public long bytes() {
    return bytes;
  }

  /** Whether it has bytes at addresses that the trace did not give. */
  public boolean lacksAddress() {
    return space == null && bytes > 0;
  }

  /** Whether it has been freed, and its memory may have gone to another buffer. */
  public boolean isReleased() {
    return hasEnded() && !retained;
  }

  /**
   * Whether it has the largest possible size, which means that it stands for a whole address space
   * and its offsets are addresses.
   */
  public boolean isAddressSpace() {
    return bytes == Long.MAX_VALUE;
  }

  /** Its history while it is live, after flushing its recent accesses into it. */
  AccessHistory wholeHistory(AccessHistory.RecordCounter counter) {
    AccessHistory whole = history;
    if (whole == null) {
      whole = new AccessHistory(counter);
      history = whole;
    }
    if (recent != null) {
      recent.flush(whole, this);
    }
    return whole;
  }

  @Override
  public Call creation() {
    Call call = super.creation();
    return new Call("alloc", call.line(), call.line(), null, stream, call.site());
  }

  @Override
  public Finding.@Nullable Allocation allocation() {
    return isAddressSpace() || allocationUnseen ? null : new Finding.Allocation(bytes, creation());
  }

  @Override
  protected String typeName() {
    return "buffer";
  }
}
