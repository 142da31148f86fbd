package dev.weir.cli;

import java.util.concurrent.locks.LockSupport;

/**
 * Keeps the heap close to the size of the live objects, by asking for a full collection when it has
 * grown. The JVM's collectors would rather grow it, up to a quarter of the machine's memory, than
 * collect old objects, and their free-ratio flags do not change that. A fixed maximum would refuse
 * traces that do need the room.
 */
final class HeapTrimmer {
  private static final long POLL_NANOS = 20_000_000;

  /** Room for the young generation, and for enough garbage that a collection is worth its pause. */
  private static final long SLACK_BYTES = 48 << 20;

  private HeapTrimmer() {}

  static void start() {
    Thread.ofPlatform().daemon().name("weir-heap").start(HeapTrimmer::trimForever);
  }

  private static void trimForever() {
    long liveBytes = 0;
    while (true) {
      LockSupport.parkNanos(POLL_NANOS);
      if (used() > liveBytes + Math.max(SLACK_BYTES, liveBytes / 2)) {
        System.gc();
        liveBytes = used();
      }
    }
  }

  private static long used() {
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }
}
