package dev.weir.diff.assess;

/**
 * Selects a magnitude by its rank, in linear time. The bits of doubles that have no sign are in the
 * order of their values, with NaN last, so this narrows the candidates down by their leading bits.
 */
final class OrderStatistics {
  /** As many as an exponent has, so that the first digit is the exponent. */
  private static final int DIGIT_BITS = 11;

  private static final int RADIX = 1 << DIGIT_BITS;

  private OrderStatistics() {}

  /** What would be at an index if the magnitudes were sorted. None may have its sign bit set. */
  static double select(double[] magnitudes, int index) {
    double[] candidates = magnitudes;
    int rank = index;
    for (int known = 1; known < Long.SIZE && candidates.length > 1; known += DIGIT_BITS) {
      int[] counts = countDigits(candidates, known);
      int digit = 0;
      for (; rank >= counts[digit]; digit++) {
        rank -= counts[digit];
      }
      candidates = withDigit(candidates, known, digit, counts[digit]);
    }
    return candidates[0];
  }

  private static int[] countDigits(double[] values, int skippedBits) {
    int[] counts = new int[RADIX];
    for (double value : values) {
      counts[digitOf(value, skippedBits)]++;
    }
    return counts;
  }

  private static double[] withDigit(double[] values, int skippedBits, int digit, int count) {
    double[] found = new double[count];
    for (int i = 0, filled = 0; filled < count; i++) {
      if (digitOf(values[i], skippedBits) == digit) {
        found[filled++] = values[i];
      }
    }
    return found;
  }

  private static int digitOf(double value, int skippedBits) {
    return (int) (Double.doubleToRawLongBits(value) << skippedBits >>> (Long.SIZE - DIGIT_BITS));
  }
}
