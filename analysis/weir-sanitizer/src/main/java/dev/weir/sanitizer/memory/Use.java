package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.Clock;
import org.jspecify.annotations.Nullable;

/** One past access of a command, as a node in one of a {@link History}'s trees. */
final class Use extends Span<Use> {
  final int slot;
  long epoch;
  Command command;
  Buffer buffer;

  /** A memo: a clock that covers every use in this subtree. */
  @Nullable Clock witness;

  Use(long first, long last, int slot, long epoch, Command command, Buffer buffer) {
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
  void link(@Nullable Use newLeft, @Nullable Use newRight) {
    super.link(newLeft, newRight);
    witness = null;
  }
}
