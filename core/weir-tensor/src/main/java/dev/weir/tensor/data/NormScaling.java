package dev.weir.tensor.data;

/**
 * Scales doubles whose squares would overflow or underflow, so that sums of squares stay accurate.
 */
public final class NormScaling {
  private NormScaling() {}

  /** Whether a sum of squares is in the range in which no scaling is needed. */
  public static boolean isSafe(double squares) {
    return squares > 1e-250 && squares < 1e250;
  }

  /** A power of two near the largest finite magnitude in a block, by which to divide. */
  public static double of(ElementBlock block) {
    double largest = 0;
    for (int i = 0; i < block.length; i++) {
      if (block.isFinite(i)) {
        largest =
            Math.max(largest, Math.max(Math.abs(block.real(i)), Math.abs(block.imaginary(i))));
      }
    }
    return near(largest);
  }

  /** A power of two near a magnitude. */
  public static double near(double magnitude) {
    return Math.scalb(
        1.0, Math.clamp(Math.getExponent(magnitude), Double.MIN_EXPONENT, Double.MAX_EXPONENT));
  }
}
