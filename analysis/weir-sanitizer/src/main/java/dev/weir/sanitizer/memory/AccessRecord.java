package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.VectorClock;
import org.jspecify.annotations.Nullable;

/** One past access of a command, as a node in one of a {@link AccessHistory}'s trees. */
final class AccessRecord extends IntervalNode<AccessRecord> {
  final int slot;
  long epoch;
  CommandInfo command;
  TrackedBuffer buffer;

  /** A memo: a clock that covers every use in this subtree. */
  @Nullable VectorClock witness;

  AccessRecord(
      long first, long last, int slot, long epoch, CommandInfo command, TrackedBuffer buffer) {
    super(first, last, command.line() * 0xC2B2_AE3D_27D4_EB4FL + first);
    this.slot = slot;
    this.epoch = epoch;
    this.command = command;
    this.buffer = buffer;
  }

  @Override
  long rank() {
    return slot;
  }

  @Override
  void link(@Nullable AccessRecord newLeft, @Nullable AccessRecord newRight) {
    super.link(newLeft, newRight);
    witness = null;
  }
}
