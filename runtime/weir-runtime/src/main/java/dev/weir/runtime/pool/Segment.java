package dev.weir.runtime.pool;

import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.timeline.PendingWork;
import java.util.concurrent.atomic.AtomicLong;

/** One of the driver's allocations, which the pool splits into blocks. */
final class Segment {
  /**
   * The sanitizer checks reuse by address, so a driver that has no addresses gets synthetic ones.
   * They are far from any real address, and never repeat.
   */
  private static final AtomicLong NEXT_SYNTHETIC_ADDRESS = new AtomicLong(1L << 62);

  final Memory memory;
  final long address;
  final long bytes;

  /** Where its free blocks go. */
  final FreeBlocks free;

  /**
   * Work that used a block here, and that the block's free did not wait for. The program claims
   * that this work is ordered before the free. If it is wrong, its results may be wrong, but the
   * driver's memory must still exist.
   */
  final PendingWork unorderedUses = new PendingWork();

  /** The first block. A merge keeps the lower of two blocks, so this one is never replaced. */
  final Block lowest;

  Segment(Memory memory, long bytes, FreeBlocks free) {
    this.memory = memory;
    this.bytes = bytes;
    this.free = free;
    address = memory.address().orElseGet(() -> NEXT_SYNTHETIC_ADDRESS.getAndAdd(bytes));
    lowest = new Block(this, 0, bytes);
  }
}
