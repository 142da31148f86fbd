package dev.weir.schedule;

/**
 * The delays of a slowed run in program order. Another schedule moves the time that commands take
 * from one of the host's calls to another. Here every call takes longer than either would make it,
 * so a timing differs from program order's even if it is too coarse to vary by itself.
 */
final class Slowdown {
  /** Each call is delayed by the first at the start, and by less as calls mount up. */
  private static final long FIRST_NANOS = 60_000_000;

  private static final long LEAST_NANOS = 2_000_000;
  private static final int CALLS_TO_HALVE = 16;

  /** A longer tick began before the delay did. */
  private static final long LONGEST_TICK_NANOS = 5_000_000;

  private final int extra;
  private long calls;
  private long delayNanos;

  /** The time of recent commands, which a wait might have had to spend. */
  private long workNanos;

  /** With a slowness of 1 it delays nothing. */
  Slowdown(int slowness) {
    extra = slowness - 1;
  }

  boolean isDelaying() {
    return delayNanos > 0;
  }

  void enqueue() {
    if (extra > 0) {
      delayNanos +=
          Math.max(LEAST_NANOS, FIRST_NANOS * CALLS_TO_HALVE / (CALLS_TO_HALVE + calls++));
    }
  }

  void commandTook(long nanos) {
    delayNanos += extra * nanos;
    workNanos += nanos;
  }

  /** Any of the next few waits may be the one for that work, and the total stays in proportion. */
  void await() {
    enqueue();
    delayNanos += extra * workNanos;
    workNanos -= workNanos / 4;
  }

  void tick(long nanos) {
    delayNanos = Math.max(0, delayNanos - Math.min(nanos, LONGEST_TICK_NANOS));
  }
}
