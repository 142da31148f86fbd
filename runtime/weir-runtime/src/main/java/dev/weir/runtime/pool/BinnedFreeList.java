package dev.weir.runtime.pool;

import org.jspecify.annotations.Nullable;

/**
 * A list of free blocks, kept both in bins by size and in the order of their ticks.
 *
 * <p>Each power of two has eight bins, and a bitmap says which bins are not empty. So finding,
 * adding and removing a block cost the same however many blocks there are.
 */
final class BinnedFreeList {
  private static final int STEP_BITS = 3;
  private static final int BINS = Long.SIZE << STEP_BITS;

  /** How many blocks of one bin a quick search compares. */
  private static final int QUICK_SEARCH_BLOCKS = 8;

  private final @Nullable Block[] bins = new Block[BINS];
  private final long[] occupied = new long[BINS / Long.SIZE];
  private @Nullable Block oldest;
  private @Nullable Block newest;

  /** The block with the lowest tick. */
  @Nullable Block oldest() {
    return oldest;
  }

  /**
   * The best fit among the blocks whose tick is at most {@code lastTick}.
   *
   * @param thorough whether to examine every block of a bin, and so miss none
   */
  @Nullable Block find(long bytes, long lastTick, boolean thorough) {
    if (oldest == null) {
      return null;
    }
    for (int bin = nextOccupied(bin(bytes)); bin < BINS; bin = nextOccupied(bin + 1)) {
      Block best = null;
      int left = thorough ? Integer.MAX_VALUE : QUICK_SEARCH_BLOCKS;
      for (Block block = bins[bin]; block != null && left-- > 0; block = block.next) {
        if (block.bytes >= bytes
            && block.tick <= lastTick
            && (best == null || block.bytes < best.bytes)) {
          best = block;
          left = block.bytes == bytes ? 0 : left;
        }
      }
      if (best != null) {
        return best;
      }
    }
    return null;
  }

  /** Adds a block whose tick is no lower than any here. */
  void add(Block block) {
    addAfter(newest, block);
  }

  /** Removes the first bytes of a block from the list, and leaves the rest in its place. */
  void take(Block block, long bytes) {
    Block older = block.older;
    remove(block);
    if (block.bytes > bytes) {
      Block rest = block.split(bytes);
      rest.tick = block.tick;
      addAfter(older, rest);
    }
  }

  void remove(Block block) {
    if (block.next != null) {
      block.next.previous = block.previous;
    }
    if (block.previous != null) {
      block.previous.next = block.next;
    } else {
      int bin = bin(block.bytes);
      bins[bin] = block.next;
      if (block.next == null) {
        occupied[bin / Long.SIZE] &= ~(1L << bin);
      }
    }
    link(block.older, block.newer);
    block.freeList = null;
    block.previous = null;
    block.next = null;
    block.older = null;
    block.newer = null;
  }

  private void addAfter(@Nullable Block older, Block block) {
    int bin = bin(block.bytes);
    Block next = bins[bin];
    if (next != null) {
      next.previous = block;
      block.next = next;
    }
    bins[bin] = block;
    occupied[bin / Long.SIZE] |= 1L << bin;
    block.freeList = this;
    link(block, older == null ? oldest : older.newer);
    link(older, block);
  }

  private void link(@Nullable Block older, @Nullable Block newer) {
    if (older == null) {
      oldest = newer;
    } else {
      older.newer = newer;
    }
    if (newer == null) {
      newest = older;
    } else {
      newer.older = older;
    }
  }

  private int nextOccupied(int from) {
    for (int at = from; at < BINS; at = (at | (Long.SIZE - 1)) + 1) {
      long later = occupied[at / Long.SIZE] >>> at;
      if (later != 0) {
        return at + Long.numberOfTrailingZeros(later);
      }
    }
    return BINS;
  }

  /** The size must be at least 8. */
  private static int bin(long bytes) {
    int power = Long.SIZE - 1 - Long.numberOfLeadingZeros(bytes);
    int step = (int) (bytes >>> (power - STEP_BITS)) & ((1 << STEP_BITS) - 1);
    return (power << STEP_BITS) + step;
  }
}
