package dev.weir.runtime.pool;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The blocks that one stream freed most recently, not yet merged, in a stack for each exact size.
 * Programs ask for the same sizes again and again, and such a request then touches no other block,
 * however many there are.
 */
final class RecentBlocks {
  private static final int SLOT_BITS = 8;
  private static final int SLOTS = 1 << SLOT_BITS;

  // An open-addressed table from a size to the top of its stack. A size stays until the next drain.
  private final long[] sizes = new long[SLOTS];
  private final @Nullable Block[] tops = new Block[SLOTS];
  private int distinctSizes;
  private long blocks;

  boolean isEmpty() {
    return blocks == 0;
  }

  /** Returns false if the table is too full for another size until it is drained. */
  boolean push(Block block) {
    int slot = slot(block.bytes);
    if (sizes[slot] == 0) {
      if (distinctSizes == SLOTS / 2) {
        return false;
      }
      sizes[slot] = block.bytes;
      distinctSizes++;
    }
    block.next = tops[slot];
    tops[slot] = block;
    blocks++;
    return true;
  }

  @Nullable Block pop(long bytes) {
    int slot = slot(bytes);
    Block top = tops[slot];
    if (top != null) {
      tops[slot] = top.next;
      top.next = null;
      blocks--;
    }
    return top;
  }

  /** Removes all blocks, and returns them in the order of their ticks. */
  List<Block> drain() {
    if (distinctSizes == 0) {
      return List.of();
    }
    var all = new ArrayList<Block>();
    for (int slot = 0; blocks > 0; slot++) {
      Block top;
      while (sizes[slot] != 0 && (top = pop(sizes[slot])) != null) {
        all.add(top);
      }
    }
    Arrays.fill(sizes, 0);
    distinctSizes = 0;
    all.sort(Comparator.comparingLong(Block::tick));
    return all;
  }

  private int slot(long bytes) {
    int slot = (int) ((bytes * 0x9E37_79B9_7F4A_7C15L) >>> (Long.SIZE - SLOT_BITS));
    while (sizes[slot] != bytes && sizes[slot] != 0) {
      slot = (slot + 1) & (SLOTS - 1);
    }
    return slot;
  }
}
