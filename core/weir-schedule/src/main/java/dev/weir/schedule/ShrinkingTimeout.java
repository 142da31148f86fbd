package dev.weir.schedule;

import java.time.Duration;

/**
 * A time limit that halves whenever it runs out, so that a program which always meets it is not
 * slow for long.
 */
final class ShrinkingTimeout {
  private static final long LEAST_NANOS = 2_000_000;

  private final int factor;
  private long nanos;

  ShrinkingTimeout(Duration first) {
    this(first, 1);
  }

  /** One whose every limit is so many times as long. */
  ShrinkingTimeout(Duration first, int factor) {
    this.factor = factor;
    nanos = first.toNanos();
  }

  boolean runsOut(long waitedNanos) {
    if (waitedNanos < nanos * factor) {
      return false;
    }
    nanos = Math.max(LEAST_NANOS, nanos / 2);
    return true;
  }

  void limitTo(Duration most) {
    nanos = Math.min(nanos, most.toNanos());
  }
}
