package dev.weir.diff.assess;

import dev.weir.diff.numerics.PairSample;
import java.util.Arrays;

/** Measures of a sample that only some tensors need, and that {@link ErrorProfile} leaves out. */
final class ErrorShape {
  /** Elements this far below the typical size have relative errors that mean little. */
  private static final double MIN_RELATIVE_SIZE = 1.0 / 64;

  /** Neighbours share roundings, as a row shares its sum, so a bias must show across blocks. */
  private static final int BLOCKS = 16;

  private static final int MIN_BLOCK_LENGTH = 64;

  /** In standard errors of the blocks' means. */
  private static final double MIN_SIGNIFICANCE = 8;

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

  /** The mean of the elements' relative errors, or zero if chance could explain it. */
  static double bias(PairSample sample, double rms) {
    double[] totals = new double[BLOCKS];
    int[] counts = new int[BLOCKS];
    for (int i = 0; i < sample.length(); i++) {
      double relative = (sample.actual()[i] - sample.expected()[i]) / sample.expected()[i];
      if (Math.abs(sample.expected()[i]) >= MIN_RELATIVE_SIZE * rms && Double.isFinite(relative)) {
        int block = i * BLOCKS / sample.length();
        totals[block] += Math.clamp(relative, -1, 1);
        counts[block]++;
      }
    }
    if (Arrays.stream(counts).anyMatch(count -> count < MIN_BLOCK_LENGTH)) {
      return 0;
    }
    Arrays.setAll(totals, block -> totals[block] / counts[block]);
    double mean = Arrays.stream(totals).sum() / BLOCKS;
    double variance = Arrays.stream(totals).map(each -> (each - mean) * (each - mean)).sum() / (BLOCKS - 1);
    return Math.abs(mean) > MIN_SIGNIFICANCE * Math.sqrt(variance / BLOCKS) ? mean : 0;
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
