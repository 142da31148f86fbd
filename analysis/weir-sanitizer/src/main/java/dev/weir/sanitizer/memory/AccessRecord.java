package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.VectorClock;
import org.jspecify.annotations.Nullable;

/** One past access by a command, as a node in one of an {@link AccessHistory}'s trees. */
final class AccessRecord extends IntervalNode<AccessRecord> {
  final int slot;
  long epoch;
  CommandInfo command;
  TrackedBuffer buffer;

  /** Memoized: a clock that contains the command of every record in this subtree. */
  @Nullable VectorClock upperBound;

  AccessRecord(
      long first, long last, int slot, long epoch, CommandInfo command, TrackedBuffer buffer) {
    super(first, last, command.line() * 0xC2B2_AE3D_27D4_EB4FL + first);
    this.slot = slot;
    this.epoch = epoch;
    this.command = command;
    this.buffer = buffer;
  }

  @Override
  long tiebreak() {
    return slot;
  }

  @Override
  void link(@Nullable AccessRecord newLeft, @Nullable AccessRecord newRight) {
    super.link(newLeft, newRight);
    upperBound = null;
  }
}
