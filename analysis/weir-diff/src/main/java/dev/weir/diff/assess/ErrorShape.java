package dev.weir.diff.assess;

import dev.weir.diff.numerics.PairSample;
import java.util.Arrays;

/** Measures of a sample that only some tensors need, and that {@link ErrorProfile} leaves out. */
final class ErrorShape {
  /** Elements this far below the typical size have relative errors that mean little. */
  private static final double MIN_RELATIVE_SIZE = 1.0 / 64;

  /** A larger one is that of a near cancellation, or of a choice that went the other way. */
  private static final double MAX_RELATIVE_ERROR = 0.25;

  private static final int MIN_ROWS = 16;
  private static final double MIN_CORRELATION = 0.4;

  /**
   * A mean relative error.
   *
   * @param score how many standard errors it is from zero, with its sign
   */
  record Bias(double mean, double score) {}

  private ErrorShape() {}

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

  /**
   * The mean of the elements' relative errors. A row shares roundings, such as that of its sum, so
   * it counts as one observation.
   */
  static Bias bias(PairSample sample, long rowLength, double rms) {
    int width = Math.clamp(rowLength, 1, Math.max(1, sample.length()));
    int rows = 0;
    double total = 0;
    double squares = 0;
    for (int start = 0; start + width <= sample.length(); start += width) {
      double sum = 0;
      int count = 0;
      for (int i = start; i < start + width; i++) {
        double relative = (sample.actual()[i] - sample.expected()[i]) / sample.expected()[i];
        if (Math.abs(sample.expected()[i]) >= MIN_RELATIVE_SIZE * rms
            && Math.abs(relative) < MAX_RELATIVE_ERROR) {
          sum += relative;
          count++;
        }
      }
      if (count > 0) {
        rows++;
        total += sum / count;
        squares += (sum / count) * (sum / count);
      }
    }
    return rows < MIN_ROWS || squares == 0
        ? new Bias(0, 0)
        : new Bias(total / rows, total / Math.sqrt(squares));
  }

  /**
   * The factor by which one tensor's errors repeat another's, element for element, or zero if they
   * are unrelated. Each tensor's error along its own values is left out, since a wrong factor has
   * that.
   */
  static double errorTransfer(PairSample from, PairSample to) {
    double[] cause = unevenErrors(from);
    double[] effect = unevenErrors(to);
    double along = dot(cause, effect);
    double correlation =
        Math.abs(along) / Math.sqrt(dot(cause, cause)) / Math.sqrt(dot(effect, effect));
    double least = Math.max(MIN_CORRELATION, Math.min(0.9, 4 / Math.sqrt(cause.length)));
    return correlation > least ? Math.abs(along) / dot(cause, cause) : 0;
  }

  /** How many times larger the values are than the differences between those a distance apart. */
  static double similarity(double[] values, long distance) {
    double sizes = 0;
    double differences = 0;
    for (int i = (int) Math.min(distance, values.length); i < values.length; i++) {
      double difference = Math.abs(values[i] - values[i - (int) distance]);
      if (Double.isFinite(difference)) {
        sizes += Math.abs(values[i]);
        differences += difference;
      }
    }
    return differences == 0 ? 1 : Math.max(1, Math.sqrt(2) * sizes / differences);
  }

  private static double[] unevenErrors(PairSample sample) {
    double[] errors = new double[sample.length()];
    Arrays.setAll(errors, i -> sample.actual()[i] - sample.expected()[i]);
    double slope = dot(errors, sample.expected()) / dot(sample.expected(), sample.expected());
    Arrays.setAll(errors, i -> errors[i] - slope * sample.expected()[i]);
    return errors;
  }

  private static double dot(double[] one, double[] other) {
    double total = 0;
    for (int i = 0; i < one.length; i++) {
      total += one[i] * other[i];
    }
    return total;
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
}
