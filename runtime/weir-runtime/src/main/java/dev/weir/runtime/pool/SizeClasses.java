package dev.weir.runtime.pool;

/**
 * How large blocks and segments are.
 *
 * @param alignment a power of two, from the driver
 * @param padding the bytes past its end that a buffer needs, from the driver
 */
public record SizeClasses(int alignment, int padding) {
  private static final long MIB = 1 << 20;

  /** No device has this much, and sums of such sizes still fit a long. */
  private static final long ABSURD = 1L << 61;

  /** Refuses what a driver must not say. */
  public SizeClasses {
    if (alignment < Long.BYTES || Integer.bitCount(alignment) != 1 || padding < 0) {
      throw new IllegalArgumentException(
          "a driver's alignment must be a power of two from 8 on, and its padding not negative, but they are %s and %s"
              .formatted(alignment, padding));
    }
  }

  /** The block that a buffer needs. An empty one gets one too, so that it has an address. */
  public long blockBytes(long bytes) {
    return (Math.clamp(bytes, 1, ABSURD) + padding + alignment - 1) & -(long) alignment;
  }

  /** The segment to ask the driver for, so that later blocks of this size need not ask again. */
  public static long segmentBytes(long block) {
    if (isSmall(block)) {
      return 2 * MIB;
    }
    return block < 10 * MIB ? 20 * MIB : Math.ceilDiv(block, 2 * MIB) * 2 * MIB;
  }

  static boolean isSmall(long block) {
    return block <= MIB;
  }
}
