package dev.weir.diff.assess;

import dev.weir.diff.numerics.PairSample;

/**
 * The size and the direction of one tensor's error.
 *
 * @param rms the root mean square of the expected elements, or of the actual ones if that is zero
 * @param largest the largest magnitude among them
 * @param error the L2 norm of the difference, relative to that of the tensor. It is infinite if
 *     only one side has a NaN or an infinity at some index
 * @param typicalError the same in the L1 norm, which a few huge elements do not dominate
 * @param factor the multiple of the expected tensor that is nearest to the actual one
 * @param changedShare the share of the elements that differ
 * @param estimated whether it comes from statistics, and not from the elements
 */
record ErrorProfile(
    long length,
    double rms,
    double largest,
    double error,
    double typicalError,
    double factor,
    double changedShare,
    boolean estimated) {
  /** With fewer elements, an error can point along the tensor by chance. */
  private static final int MIN_SCALED_LENGTH = 32;

  /** The profile of a tensor that passes on no error, and whose size says nothing. */
  static ErrorProfile unknown(long length) {
    return new ErrorProfile(length, 0, 0, 0, 0, 1, 0, true);
  }

  /** Profiles a sample of a tensor that has {@code length} elements. */
  static ErrorProfile of(PairSample sample, long length) {
    double[] expected = sample.expected();
    double[] actual = sample.actual();
    double largest = Math.max(largestFinite(expected), largestFinite(actual));
    // Scaling keeps the squares of float64s in range.
    double scale = Math.scalb(1.0, -Math.getExponent(largest));
    double expectedSquares = 0;
    double errorSquares = 0;
    double sizes = 0;
    double errors = 0;
    double along = 0;
    int changed = 0;
    for (int i = 0; i < expected.length; i++) {
      double value = expected[i] * scale;
      double difference = actual[i] * scale - value;
      if (Double.isFinite(difference)) {
        expectedSquares += value * value;
        errorSquares += difference * difference;
        sizes += Math.abs(value);
        errors += Math.abs(difference);
        along += value * difference;
        changed += difference == 0 ? 0 : 1;
      } else if (Double.compare(expected[i], actual[i]) != 0) {
        errorSquares = Double.POSITIVE_INFINITY;
        changed++;
      }
    }
    double squares =
        expectedSquares > 0 || Double.isInfinite(errorSquares) ? expectedSquares : errorSquares;
    int count = Math.max(1, expected.length);
    return new ErrorProfile(
        length,
        Math.sqrt(squares / count) / scale,
        largest,
        errorSquares == 0 ? 0 : Math.sqrt(errorSquares / squares),
        sizes == 0 ? 0 : errors / sizes,
        expectedSquares == 0 ? 1 : 1 + along / expectedSquares,
        (double) changed / count,
        false);
  }

  /** Whether a constant factor accounts for nearly all of the error, as round-off's rarely does. */
  boolean isScaled() {
    return length >= MIN_SCALED_LENGTH && error > 0 && Math.abs(factor - 1) > 0.9 * error;
  }

  double norm() {
    return rms * Math.sqrt((double) length);
  }

  /** A copy with the error of the whole tensor, which a sample may have missed. */
  ErrorProfile withError(double whole) {
    return new ErrorProfile(
        length, rms, largest, whole, typicalError, factor, changedShare, estimated);
  }

  private static double largestFinite(double[] values) {
    double largest = 0;
    for (double value : values) {
      if (Math.abs(value) > largest && Double.isFinite(value)) {
        largest = Math.abs(value);
      }
    }
    return largest;
  }
}
