package dev.weir.sanitizer.numerics;

import dev.weir.trace.NonFiniteCause;
import dev.weir.trace.OperatorCall;
import dev.weir.trace.TraceEvent;
import org.jspecify.annotations.Nullable;

/**
 * The call that a finding would name for a non-finite value.
 *
 * @param mask where the intended infinity came from, if the blamed call made a NaN out of one
 * @param converter the later call that made a NaN out of the blamed call's value, if any
 * @param event what became of the value
 */
record Blame(
    NonFiniteCause cause,
    @Nullable NonFiniteCause mask,
    @Nullable NonFiniteCause converter,
    TraceEvent.NonFinite event) {
  OperatorCall call() {
    return cause.call();
  }

  CauseType type() {
    return mask == null ? CauseType.of(cause) : CauseType.UNKNOWN;
  }

  /** Whether the program meant the value to be there, and nothing has computed a NaN from it. */
  boolean isIntended() {
    return converter == null && type().isIntended();
  }
}
