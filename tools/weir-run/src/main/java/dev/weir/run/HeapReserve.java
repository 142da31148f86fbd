package dev.weir.run;

import java.lang.ref.SoftReference;

/**
 * Reserves heap, so that running out of memory happens at a safe point. The JVM clears a soft
 * reference before it fails an allocation, so whichever thread fills the heap gets the reserve. The
 * next trace check then fails in that thread's place, between two events and with room left to
 * report.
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
