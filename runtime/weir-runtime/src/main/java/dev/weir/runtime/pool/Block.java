package dev.weir.runtime.pool;

import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.timeline.PendingWork;
import org.jspecify.annotations.Nullable;

/**
 * A piece of a segment. It is in use, waiting for its users to finish, or on a {@link
 * BinnedFreeList}.
 */
public final class Block {
  final Segment segment;
  final long offset;
  long bytes;

  /** While it is in use, the size of its buffer. */
  long requestedBytes;

  /** While it is on a stream's free list, the tick at which that stream is done with it. */
  long tick;

  @Nullable BinnedFreeList freeList;

  // Its neighbours in its segment, in its free list's bin, and in its free list's order of ticks.
  @Nullable Block below;
  @Nullable Block above;
  @Nullable Block previous;
  @Nullable Block next;
  @Nullable Block older;
  @Nullable Block newer;

  Block(Segment segment, long offset, long bytes) {
    this.segment = segment;
    this.offset = offset;
    this.bytes = bytes;
  }

  /** The driver's allocation that it lies in. */
  public Memory memory() {
    return segment.memory;
  }

  /** Where it starts in {@link #memory}. */
  public long offset() {
    return offset;
  }

  /** Its address in the trace. */
  public long address() {
    return segment.address + offset;
  }

  /** Its size, with padding. */
  public long bytes() {
    return bytes;
  }

  /**
   * Just after it is taken for a stream, the tick until which its previous buffer may be in use, or
   * zero.
   */
  public long tick() {
    return tick;
  }

  /**
   * Keeps its segment from being released until this work is done. The block may still be reused.
   */
  public void keepSegmentFor(PendingWork work) {
    segment.unorderedUses.addAll(work);
  }

  /** Splits off everything after its first {@code kept} bytes, as a new block. */
  Block split(long kept) {
    var rest = new Block(segment, offset + kept, bytes - kept);
    bytes = kept;
    rest.below = this;
    rest.above = above;
    if (above != null) {
      above.below = rest;
    }
    above = rest;
    return rest;
  }

  /** Merges the block above it into this one. */
  void absorb(Block upper) {
    bytes += upper.bytes;
    above = upper.above;
    if (above != null) {
      above.below = this;
    }
  }
}
