package dev.weir.schedule;

/**
 * Computes the delays of a slowed run in program order.
 *
 * <p>Other schedules move the time that commands take from one of the host's calls to another. Here
 * every call takes longer than it would under any of them. So a time measurement in the output
 * differs from that of plain program order, even if it is too coarse to vary by itself.
 */
final class Slowdown {
  /** The delay of the first call. Later calls are delayed less and less. */
  private static final long FIRST_NANOS = 60_000_000;

  private static final long MIN_NANOS = 2_000_000;
  private static final int CALLS_TO_HALVE = 16;

  /** One interval counts for at most this long, since a longer one began before the delay did. */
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
      delayNanos += Math.max(MIN_NANOS, FIRST_NANOS * CALLS_TO_HALVE / (CALLS_TO_HALVE + calls++));
    }
  }

  void commandTook(long nanos) {
    delayNanos += extra * nanos;
    workNanos += nanos;
  }

  /**
   * Delays a wait. Any of the next few waits may be the one for the recent work, so each is delayed
   * by a decreasing share of it.
   */
  void await() {
    enqueue();
    delayNanos += extra * workNanos;
    workNanos -= workNanos / 4;
  }

  void advanceTime(long nanos) {
    delayNanos = Math.max(0, delayNanos - Math.min(nanos, LONGEST_TICK_NANOS));
  }
}
