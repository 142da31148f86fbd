package dev.weir.runtime.pool;

import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.timeline.PendingWork;
import java.util.concurrent.atomic.AtomicLong;

/** One of the driver's allocations, which the pool cuts into blocks. */
final class Segment {
  /**
   * The sanitizer checks reuse by address, so where a driver has none they are made up: far from
   * any real one, and never the same twice.
   */
  private static final AtomicLong MADE_UP = new AtomicLong(1L << 62);

  final Memory memory;
  final long address;
  final long bytes;

  /** Where its free blocks go. */
  final FreeBlocks free;

  /**
   * Work that used a block here and that its free did not wait for. The program says that this is
   * ordered; if it is wrong its numbers may be, but the driver's memory must still be there.
   */
  final PendingWork unorderedUses = new PendingWork();

  /** A merge keeps the lower block, so this one lasts. */
  final Block lowest;

  Segment(Memory memory, long bytes, FreeBlocks free) {
    this.memory = memory;
    this.bytes = bytes;
    this.free = free;
    address = memory.address().orElseGet(() -> MADE_UP.getAndAdd(bytes));
    lowest = new Block(this, 0, bytes);
  }
}
