package dev.weir.intercept.virtualgpu.shake;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * What the schedulers of one run's processes know of each other. It tells a rank that is slow from
 * ranks that wait for each other. It is thread-safe.
 */
public final class JobActivity {
  private final AtomicLong lastActiveNanos = new AtomicLong(Long.MIN_VALUE);
  private final AtomicInteger runningCollectives = new AtomicInteger();

  /** A process has made a call, or is computing. */
  void noteActivity(long nowNanos) {
    lastActiveNanos.accumulateAndGet(nowNanos, Math::max);
  }

  long quietNanos(long nowNanos) {
    return nowNanos - lastActiveNanos.get();
  }

  void countRunningCollectives(int change) {
    runningCollectives.addAndGet(change);
  }

  boolean hasRunningCollective() {
    return runningCollectives.get() > 0;
  }
}
