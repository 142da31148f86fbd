package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.VectorClock;
import dev.weir.trace.stride.ByteSet;
import org.jspecify.annotations.Nullable;

/** One past access by a command, as a node in one of an {@link AccessHistory}'s trees. */
final class AccessRecord extends IntervalNode<AccessRecord> {
  final int slot;

  /** Tells apart the records of one range and slot that have different bytes. 0 if no gaps. */
  private final int variant;

  /** Its bytes, if it has gaps. They span the node's range. */
  @Nullable ByteSet strided;

  long epoch;
  CommandInfo command;
  TrackedBuffer buffer;

  /** Memoized: a clock that contains the command of every record in this subtree. */
  @Nullable VectorClock upperBound;

  /** Memoized: columns that hold the bytes of every record in this subtree. */
  @Nullable ColumnBand columns;

  AccessRecord(
      long first,
      long last,
      int variant,
      int slot,
      long epoch,
      CommandInfo command,
      TrackedBuffer buffer) {
    this(first, last, variant, slot, epoch, command, buffer, command.line());
  }

  /** The {@code line} decides its priority in a tree. */
  AccessRecord(
      long first,
      long last,
      int variant,
      int slot,
      long epoch,
      CommandInfo command,
      TrackedBuffer buffer,
      long line) {
    super(first, last, line * 0xC2B2_AE3D_27D4_EB4FL + first + variant);
    this.variant = variant;
    this.slot = slot;
    this.epoch = epoch;
    this.command = command;
    this.buffer = buffer;
  }

  static long tiebreak(int variant, int slot) {
    return (long) variant << Integer.SIZE | slot;
  }

  @Override
  long tiebreak() {
    return tiebreak(variant, slot);
  }

  /** Its bytes, of which it must have some. */
  ByteSet bytes() {
    return strided != null ? strided : ByteSet.range(first, last);
  }

  @Override
  void link(@Nullable AccessRecord newLeft, @Nullable AccessRecord newRight) {
    super.link(newLeft, newRight);
    upperBound = null;
    columns = null;
  }
}
