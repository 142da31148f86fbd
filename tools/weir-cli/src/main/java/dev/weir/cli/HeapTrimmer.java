package dev.weir.cli;

import java.util.concurrent.locks.LockSupport;

/**
 * Keeps the heap near what is alive. The JVM's collectors would sooner grow it, up to a quarter of
 * the machine, than collect old objects; and a fixed maximum would refuse traces that do need the
 * room.
 */
final class HeapTrimmer {
  private static final long POLL_NANOS = 20_000_000;

  /** Room for the young generation, and for enough garbage that a collection is worth its pause. */
  private static final long SLACK_BYTES = 48 << 20;

  private HeapTrimmer() {}

  static void start() {
    Thread.ofPlatform().daemon().name("weir-heap").start(HeapTrimmer::keep);
  }

  private static void keep() {
    long alive = 0;
    while (true) {
      LockSupport.parkNanos(POLL_NANOS);
      if (used() > alive + Math.max(SLACK_BYTES, alive / 2)) {
        System.gc();
        alive = used();
      }
    }
  }

  private static long used() {
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }
}
