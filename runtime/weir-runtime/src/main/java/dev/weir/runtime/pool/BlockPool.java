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
 * The segments of one pool, and its books. It never waits, and never asks the driver for memory.
 * Guarded by the device's gate.
 */
public final class BlockPool {
  private final Space space;
  private final SizeClasses sizes;

  // Small blocks keep to segments of their own, so that one cannot pin a large segment.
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

  /** Tells {@code onReclaim} of each block whose users it has seen finish. */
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

  /** What it holds of the driver's. */
  public long reservedBytes() {
    return reservedBytes;
  }

  /** What its live blocks take up, with their padding. */
  public long occupiedBytes() {
    return occupiedBytes;
  }

  /** A block that a stream, or with none anyone, may use now, if one is at hand. */
  public @Nullable Block take(long bytes, @Nullable StreamTimeline stream) {
    long span = sizes.blockBytes(bytes);
    return count(classOf(span).take(span, stream, false), bytes);
  }

  /**
   * The same, after looking at what other streams have freed.
   *
   * @param thorough any block that fits will do, whatever it costs to find or keeps from a trim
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

  /** Adds a new segment, for the sake of a request of {@code asked} bytes. */
  public void add(Memory memory, long bytes, long asked) {
    var segment = new Segment(memory, bytes, classOf(sizes.blockBytes(asked)));
    segments.add(segment);
    segment.free.addNew(segment.lowest);
    reservedBytes += bytes;
    peakReservedBytes = Math.max(peakReservedBytes, reservedBytes);
    driverAllocations++;
  }

  /** Takes a block back, for when a stream has done all that it has been given. */
  public void free(Block block, StreamTimeline stream) {
    uncount(block);
    block.segment.free.addAfter(block, stream);
  }

  /** Takes a block back, for when some work is done, and keeps the backlog. */
  public void free(Block block, PendingWork users) {
    uncount(block);
    block.segment.free.addAfter(block, users);
  }

  /** Readies the blocks of a stream that is destroyed, so that nothing is kept of it. */
  public void reclaimFrom(StreamTimeline stream) {
    small.sweep(stream);
    large.sweep(stream);
  }

  /** Adds to a backlog all the work that keeps free memory from being reused or released. */
  public void collectPendingWork(PendingWork work) {
    small.collectPendingWork(work);
    large.collectPendingWork(work);
    segments.forEach(segment -> work.addAll(segment.unorderedUses));
  }

  /** Releases idle segments, newest first, while it holds more than so much. */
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

  /** Its books. */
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

  /** Starts the peaks anew from what it has now. */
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

  private @Nullable Block count(@Nullable Block block, long asked) {
    if (block != null) {
      block.requestedBytes = asked;
      liveBytes += asked;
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
