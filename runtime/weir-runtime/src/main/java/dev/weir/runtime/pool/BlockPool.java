package dev.weir.runtime.pool;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.MemoryStatistics;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.trace.Space;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Splits and merges the segments of one memory pool, and keeps its statistics. It never waits, and
 * never asks the driver for memory. Guarded by the device's lock.
 */
public final class BlockPool {
  private final Space space;
  private final SizeClasses sizes;

  // Small blocks have segments of their own, so that one of them cannot pin a large segment.
  private final FreeBlocks small;
  private final FreeBlocks large;

  private final SequencedSet<Segment> segments = new LinkedHashSet<>();

  private long liveBytes;
  private long liveBlocks;
  private long occupiedBytes;
  private long reservedBytes;
  private long peakLiveBytes;
  private long peakReservedBytes;
  private long allocations;
  private long driverAllocations;

  /** An empty pool. {@code onReclaim} receives each block whose users have been seen to finish. */
  public BlockPool(Space space, SizeClasses sizes, Consumer<Block> onReclaim) {
    this.space = space;
    this.sizes = sizes;
    small = new FreeBlocks(true, onReclaim);
    large = new FreeBlocks(false, onReclaim);
  }

  /** Whether its memory is the device's, or pinned host memory. */
  public Space space() {
    return space;
  }

  public SizeClasses sizes() {
    return sizes;
  }

  /** The total size of its segments. */
  public long reservedBytes() {
    return reservedBytes;
  }

  /** The total size of the blocks in use, with their padding. */
  public long occupiedBytes() {
    return occupiedBytes;
  }

  /**
   * The fast path: a block that the stream, or with no stream anyone, may use now, if one is at
   * hand.
   */
  public @Nullable Block take(long bytes, @Nullable StreamTimeline stream) {
    long span = sizes.blockBytes(bytes);
    return count(classOf(span).take(span, stream, false), bytes);
  }

  /**
   * The slow path of {@link #take}, which also considers what other streams have freed.
   *
   * @param thorough whether to accept any block that fits, however slow it is to find, and even if
   *     it keeps a segment from being trimmed
   */
  public @Nullable Block search(long bytes, @Nullable StreamTimeline stream, boolean thorough) {
    long span = sizes.blockBytes(bytes);
    FreeBlocks free = classOf(span);
    Block block = stream == null ? null : free.takeOrdered(span, stream);
    if (block == null) {
      free.sweep();
      block = free.take(span, stream, thorough);
    }
    if (block == null && thorough) {
      FreeBlocks other = free == small ? large : small;
      other.sweep();
      block = other.take(span, stream, true);
    }
    return count(block, bytes);
  }

  /** Adds a new segment, for the size class of a request of {@code requestedBytes}. */
  public void add(Memory memory, long bytes, long requestedBytes) {
    var segment = new Segment(memory, bytes, classOf(sizes.blockBytes(requestedBytes)));
    segments.add(segment);
    segment.free.addNew(segment.lowest);
    reservedBytes += bytes;
    peakReservedBytes = Math.max(peakReservedBytes, reservedBytes);
    driverAllocations++;
  }

  /** Frees a block for reuse after the work that is enqueued on a stream now. */
  public void free(Block block, StreamTimeline stream) {
    uncount(block);
    block.segment.free.addAfter(block, stream);
  }

  /** Frees a block for reuse after some work. It keeps {@code users}, and modifies it. */
  public void free(Block block, PendingWork users) {
    uncount(block);
    block.segment.free.addAfter(block, users);
  }

  /** Makes ready the blocks of a destroyed stream, so that the pool keeps no reference to it. */
  public void reclaimFrom(StreamTimeline stream) {
    small.sweep(stream);
    large.sweep(stream);
  }

  /** Adds to {@code work} everything that keeps free memory from being reused or released. */
  public void collectPendingWork(PendingWork work) {
    small.collectPendingWork(work);
    large.collectPendingWork(work);
    segments.forEach(segment -> work.addAll(segment.unorderedUses));
  }

  /**
   * Releases unused segments, newest first, until it holds at most {@code keptBytes}. Returns the
   * bytes released.
   */
  public long trim(long keptBytes) {
    small.sweep();
    large.sweep();
    long before = reservedBytes;
    var failures = new FailureCollector();
    failures.attemptEach(
        segments.reversed(),
        segment -> {
          if (reservedBytes > keptBytes
              && segment.lowest.bytes == segment.bytes
              && segment.free.isReady(segment.lowest)
              && segment.unorderedUses.isDone()) {
            segment.free.removeReady(segment.lowest);
            release(segment);
          }
        });
    failures.throwIfAny();
    return before - reservedBytes;
  }

  /** Releases every segment, once no work is left. */
  public void close() {
    var failures = new FailureCollector();
    failures.attemptEach(List.copyOf(segments), this::release);
    failures.throwIfAny();
  }

  /** The size of the largest block that is free. */
  public long largestFreeBytes() {
    long largest = 0;
    for (Segment segment : segments) {
      for (Block block = segment.lowest; block != null; block = block.above) {
        largest = block.freeList == null ? largest : Math.max(largest, block.bytes);
      }
    }
    return largest;
  }

  public MemoryStatistics statistics() {
    return new MemoryStatistics(
        liveBytes,
        liveBlocks,
        Math.max(0, reservedBytes - occupiedBytes),
        reservedBytes,
        peakLiveBytes,
        peakReservedBytes,
        allocations,
        driverAllocations);
  }

  /** Resets the peaks to the current values. */
  public void resetPeaks() {
    peakLiveBytes = liveBytes;
    peakReservedBytes = reservedBytes;
  }

  private FreeBlocks classOf(long span) {
    return SizeClasses.isSmall(span) ? small : large;
  }

  private void release(Segment segment) {
    segments.remove(segment);
    reservedBytes -= segment.bytes;
    segment.memory.close();
  }

  private @Nullable Block count(@Nullable Block block, long requestedBytes) {
    if (block != null) {
      block.requestedBytes = requestedBytes;
      liveBytes += requestedBytes;
      liveBlocks++;
      occupiedBytes += block.bytes;
      peakLiveBytes = Math.max(peakLiveBytes, liveBytes);
      allocations++;
    }
    return block;
  }

  private void uncount(Block block) {
    liveBytes -= block.requestedBytes;
    liveBlocks--;
    occupiedBytes -= block.bytes;
  }
}
