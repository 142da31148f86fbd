package dev.weir.diff.assess;

import dev.weir.diff.numerics.PairSample;
import java.util.Arrays;

/**
 * The tenth of a sample's elements that is nearest to zero, where the spacing of a format is fine
 * enough to show a small step. Zeros, NaNs and infinities are left out. An element's size is its
 * expected magnitude, and its step is its distance from the actual value.
 */
final class SmallElements {
  private final double[] sizes;
  private final double[] steps;

  /** Selects no element if the sample has fewer than ten that count. */
  SmallElements(PairSample sample) {
    double[] expected = sample.expected();
    double[] all = sizesOf(expected);
    double largest = all.length < 10 ? 0 : OrderStatistics.select(all, all.length / 10);
    int[] indices = indicesUpTo(expected, largest);
    sizes = new double[indices.length];
    steps = new double[indices.length];
    for (int i = 0; i < indices.length; i++) {
      sizes[i] = Math.abs(expected[indices[i]]);
      steps[i] = Math.abs(sample.actual()[indices[i]] - expected[indices[i]]);
    }
  }

  int count() {
    return sizes.length;
  }

  double medianSize() {
    return OrderStatistics.select(sizes, count() / 2);
  }

  /** The step that this fraction of the steps comes before, in ascending order. */
  double stepQuantile(int numerator, int denominator) {
    return OrderStatistics.select(steps, count() * numerator / denominator);
  }

  int countPowerOfTwoSteps() {
    int count = 0;
    for (double step : steps) {
      count += step == Math.scalb(1.0, Math.getExponent(step)) ? 1 : 0;
    }
    return count;
  }

  /** How many steps exceed this many units in the last place of their own element. */
  int countStepsBeyond(double ulps, RoundingFormat format) {
    int count = 0;
    for (int i = 0; i < steps.length; i++) {
      count += steps[i] > ulps * format.ulp(sizes[i]) ? 1 : 0;
    }
    return count;
  }

  private static double[] sizesOf(double[] values) {
    double[] sizes = new double[values.length];
    int count = 0;
    for (double value : values) {
      double size = Math.abs(value);
      if (size > 0 && size < Double.POSITIVE_INFINITY) {
        sizes[count++] = size;
      }
    }
    return count == sizes.length ? sizes : Arrays.copyOf(sizes, count);
  }

  private static int[] indicesUpTo(double[] values, double largest) {
    int[] indices = new int[values.length];
    int count = 0;
    for (int i = 0; i < values.length; i++) {
      if (Math.abs(values[i]) <= largest && values[i] != 0) {
        indices[count++] = i;
      }
    }
    return Arrays.copyOf(indices, count);
  }
}
