package dev.weir.schedule;

import java.time.Duration;

/**
 * A timeout that halves whenever it expires, so that a program which always reaches it is not slow
 * for long.
 */
public final class ShrinkingTimeout {
  private static final long MIN_NANOS = 2_000_000;

  private final int factor;
  private long nanos;

  /** A timeout that starts at this length. */
  public ShrinkingTimeout(Duration first) {
    this(first, 1);
  }

  /** A timeout that is always multiplied by {@code factor}. */
  ShrinkingTimeout(Duration first, int factor) {
    this.factor = factor;
    nanos = first.toNanos();
  }

  /** Whether a wait this long exceeds it. If so, it is halved. */
  public boolean runsOut(long waitedNanos) {
    if (waitedNanos < nanos * factor) {
      return false;
    }
    nanos = Math.max(MIN_NANOS, nanos / 2);
    return true;
  }

  void limitTo(Duration most) {
    nanos = Math.min(nanos, most.toNanos());
  }
}
