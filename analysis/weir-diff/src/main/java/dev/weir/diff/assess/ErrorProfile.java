package dev.weir.diff.assess;

import dev.weir.diff.numerics.PairSample;
import java.util.Arrays;

/**
 * The size and the shape of one tensor's error.
 *
 * @param rms the root mean square of the expected elements, or of the actual ones if that is zero
 * @param largest the largest magnitude among them
 * @param error the L2 norm of the difference, relative to that of the tensor. It is infinite if only
 *     one side has a NaN or an infinity at some index
 * @param factor the multiple of the expected tensor that is nearest to the actual one
 * @param changedShare the share of the elements that differ
 * @param bias the mean relative error of the elements if nearly all that differ do so in one
 *     direction, and otherwise zero
 * @param estimated whether it comes from statistics, and not from the elements
 */
record ErrorProfile(
    long length,
    double rms,
    double largest,
    double error,
    double factor,
    double changedShare,
    double bias,
    boolean estimated) {
  /** Fewer differing elements than this can lean one way by chance. */
  private static final int MIN_BIASED = 128;

  private static final double BIASED_SHARE = 0.95;

  /** Profiles a sample of a tensor that has {@code length} elements. */
  static ErrorProfile of(PairSample sample, long length) {
    double[] expected = sample.expected();
    double[] actual = sample.actual();
    double largest = Math.max(largestFinite(expected), largestFinite(actual));
    double unit = largest == 0 ? 1 : largest; // keeps the squares of float64s in range
    double expectedSquares = 0;
    double actualSquares = 0;
    double errorSquares = 0;
    double along = 0;
    int changed = 0;
    for (int i = 0; i < expected.length; i++) {
      if (Double.isFinite(expected[i]) && Double.isFinite(actual[i])) {
        double value = expected[i] / unit;
        double difference = (actual[i] - expected[i]) / unit;
        expectedSquares += value * value;
        actualSquares += (value + difference) * (value + difference);
        errorSquares += difference * difference;
        along += value * difference;
        changed += difference == 0 ? 0 : 1;
      } else if (Double.compare(expected[i], actual[i]) != 0) {
        errorSquares = Double.POSITIVE_INFINITY;
        changed++;
      }
    }
    double squares = expectedSquares > 0 ? expectedSquares : actualSquares;
    int count = Math.max(1, expected.length);
    return new ErrorProfile(
        length,
        unit * Math.sqrt(squares / count),
        largest,
        errorSquares == 0 ? 0 : Math.sqrt(errorSquares / squares),
        expectedSquares == 0 ? 1 : 1 + along / expectedSquares,
        (double) changed / count,
        biasOf(sample),
        false);
  }

  /** The relative L2 error that is left when a share of the worst elements is set aside. */
  static double trimmedError(PairSample sample, double share) {
    double[] errors = new double[sample.length()];
    double[] sizes = new double[sample.length()];
    int count = 0;
    for (int i = 0; i < sample.length(); i++) {
      double error = Math.abs(sample.actual()[i] - sample.expected()[i]);
      if (Double.isFinite(error) && (error > 0 || sample.expected()[i] != 0)) {
        errors[count] = error;
        sizes[count++] = Math.max(Math.abs(sample.expected()[i]), Math.abs(sample.actual()[i]));
      }
    }
    // The largest values are set aside too, or a long tail would hide an error in all the rest.
    int kept = count - (int) Math.ceil(Math.min(share, 0.5) * count);
    double size = normOfSmallest(sizes, count, kept);
    return size == 0 ? 0 : normOfSmallest(errors, count, kept) / size;
  }

  /** Whether a constant factor accounts for nearly all of the error, as round-off's rarely does. */
  boolean isScaled() {
    return length >= 32 && error > 0 && Math.abs(factor - 1) > 0.9 * error;
  }

  double norm() {
    return rms * Math.sqrt((double) length);
  }

  /** A copy with the error of the whole tensor, which a sample may have missed. */
  ErrorProfile withError(double whole) {
    return new ErrorProfile(length, rms, largest, whole, factor, changedShare, bias, estimated);
  }

  private static double biasOf(PairSample sample) {
    int changed = 0;
    int grown = 0;
    int nonZero = 0;
    double total = 0;
    for (int i = 0; i < sample.length(); i++) {
      double relative = (sample.actual()[i] - sample.expected()[i]) / sample.expected()[i];
      if (Double.isFinite(relative)) {
        nonZero++;
        changed += relative == 0 ? 0 : 1;
        grown += relative > 0 ? 1 : 0;
        total += Math.clamp(relative, -1, 1);
      }
    }
    boolean oneSided = Math.max(grown, changed - grown) >= BIASED_SHARE * changed;
    return changed >= MIN_BIASED && oneSided ? total / nonZero : 0;
  }

  private static double normOfSmallest(double[] values, int count, int kept) {
    Arrays.sort(values, 0, count);
    double unit = kept == 0 ? 0 : values[kept - 1];
    double squares = 0;
    for (int i = 0; i < kept && unit > 0; i++) {
      squares += (values[i] / unit) * (values[i] / unit);
    }
    return unit * Math.sqrt(squares);
  }

  private static double largestFinite(double[] values) {
    double largest = 0;
    for (double value : values) {
      largest = Double.isFinite(value) ? Math.max(largest, Math.abs(value)) : largest;
    }
    return largest;
  }
}
