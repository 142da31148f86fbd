package dev.weir.runtime.pool;

/**
 * Rounds requests up to the sizes of blocks and segments.
 *
 * @param alignment the driver's alignment, a power of two
 * @param padding how many bytes the driver needs after the end of a buffer
 */
public record SizeClasses(int alignment, int padding) {
  private static final long MIB = 1 << 20;

  /** No device has this much, and sums of such sizes still fit a long. */
  private static final long MAX_BYTES = 1L << 61;

  /** Rejects values that break the driver's contract. */
  public SizeClasses {
    if (alignment < Long.BYTES || Integer.bitCount(alignment) != 1 || padding < 0) {
      throw new IllegalArgumentException(
          "a driver's alignment must be a power of two from 8 on, and its padding not negative, but they are %s and %s"
              .formatted(alignment, padding));
    }
  }

  /**
   * The size of the block for a buffer. An empty buffer gets a block too, so that it has an
   * address.
   */
  public long blockBytes(long bytes) {
    return (Math.clamp(bytes, 1, MAX_BYTES) + padding + alignment - 1) & -(long) alignment;
  }

  /** The size of the segment to request for a block, with room for later blocks of that size. */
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
