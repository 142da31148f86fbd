package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.ClockCompactor.Timestamp;
import java.util.Objects;

/** An access that a free did not cover, with the timestamp by which it can be tested later. */
public record PendingAccess(Conflict conflict, Timestamp timestamp) {
  /** Whether its command is in a causal past. */
  public boolean isIn(CausalPast past) {
    return past.contains(timestamp.slot(), timestamp.epoch());
  }

  /** The free, once the buffer has ended. */
  public Call free() {
    return Objects.requireNonNull(conflict.through().end());
  }

  /** The later of two accesses in one slot. */
  static PendingAccess later(PendingAccess one, PendingAccess other) {
    return other.timestamp.epoch() > one.timestamp.epoch() ? other : one;
  }
}
