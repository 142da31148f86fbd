package dev.weir.runtime.memory;

import dev.weir.runtime.pool.Block;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Region;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.StreamTimeline;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Map;
import java.util.Queue;
import java.util.WeakHashMap;

/**
 * Lends pinned blocks of the host pool to the copies of tensors, and bounds how much each stream
 * has pending. Guarded by the device's lock, which it releases while it waits.
 *
 * <p>The program did not ask for such a wait, and with a smaller tensor there would be none. So it
 * is not traced, and orders nothing. The bound is for each stream, so that a stream which is stuck
 * does not stop the others' uploads.
 */
public final class StagingAllocator {
  private static final long MAX_PENDING_BYTES = 32 << 20;

  private record PendingCopy(long tick, long bytes) {}

  /** One stream's copies that are not known to be complete, oldest first. */
  private static final class PendingCopies {
    final Queue<PendingCopy> copies = new ArrayDeque<>();
    long bytes;
  }

  /** Pinned memory for one copy. The pool reuses it once it is closed and that copy has run. */
  public final class StagingBlock implements AutoCloseable {
    private final StreamTimeline timeline;
    private final Block block;
    private final Region region;
    private final PendingWork users = new PendingWork();

    private StagingBlock(StreamTimeline timeline, Block block, Region region) {
      this.timeline = timeline;
      this.block = block;
      this.region = region;
    }

    public Region region() {
      return region;
    }

    public MemorySegment bytes() {
      return ((HostMemory) region.memory()).segment().asSlice(region.offset(), region.bytes());
    }

    /** Notes that the stream's latest command may use it. */
    public void markUsed() {
      users.add(timeline, timeline.lastTick());
      PendingCopies ofStream = pendingOn(timeline);
      ofStream.copies.add(new PendingCopy(timeline.lastTick(), block.bytes()));
      ofStream.bytes += block.bytes();
      // With a fence here, a wait for this copy is not also a wait for later work.
      timeline.mark().release();
    }

    @Override
    public void close() {
      hostAllocator.pool().free(block, users);
    }
  }

  private final CachingAllocator hostAllocator;
  private final HostWaiter waiter;
  private final Map<StreamTimeline, PendingCopies> pending = new WeakHashMap<>();

  public StagingAllocator(CachingAllocator hostAllocator, HostWaiter waiter) {
    this.hostAllocator = hostAllocator;
    this.waiter = waiter;
  }

  /**
   * A block for a copy on a stream.
   *
   * @param name what messages call the block
   */
  public StagingBlock allocate(StreamState stream, String name, long bytes) {
    awaitRoom(stream, bytes);
    Block block = hostAllocator.takeBlock(stream.owner(), null, name, bytes);
    return new StagingBlock(
        stream.timeline(), block, new Region(block.memory(), block.offset(), bytes, name));
  }

  private void awaitRoom(StreamState stream, long bytes) {
    StreamTimeline timeline = stream.timeline();
    PendingCopies ofStream = pendingOn(timeline);
    for (PendingCopy oldest; (oldest = ofStream.copies.peek()) != null; ) {
      if (timeline.isKnownComplete(oldest.tick)) {
        ofStream.bytes -= ofStream.copies.remove().bytes;
      } else if (ofStream.bytes + bytes <= MAX_PENDING_BYTES) {
        return;
      } else {
        waiter.awaitUntraced(
            timeline.timepointFor(oldest.tick), _ -> timeline.failure().isStreamAborted());
        stream.requireOpen();
      }
    }
  }

  private PendingCopies pendingOn(StreamTimeline timeline) {
    return pending.computeIfAbsent(timeline, _ -> new PendingCopies());
  }
}
