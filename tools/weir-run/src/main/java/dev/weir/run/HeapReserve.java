package dev.weir.run;

import java.lang.ref.SoftReference;

/**
 * Makes the heap run out at a point of our choosing. The JVM drops a soft reference before it fails
 * any allocation, so whichever thread fills the heap gets the reserve, and the next check of a
 * trace fails in its place, between two events and with room left to report.
 */
final class HeapReserve {
  private static final int BYTES = 2 << 20;

  private static volatile SoftReference<byte[]> reserve = new SoftReference<>(new byte[BYTES]);

  private HeapReserve() {}

  /** Throws {@link OutOfMemoryError} if the reserve has been used and cannot be made again. */
  static void require() {
    if (reserve.get() == null) {
      // Twice the size, or a nearly full heap would be collected over and over.
      reserve = new SoftReference<>(new byte[2 * BYTES]);
    }
  }
}
