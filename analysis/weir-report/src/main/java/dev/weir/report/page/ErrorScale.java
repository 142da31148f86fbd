package dev.weir.report.page;

import dev.weir.report.diff.AssessedTensor;
import java.util.List;
import java.util.stream.DoubleStream;

/**
 * A logarithmic axis of relative errors, with a floor for tensors that are equal and a ceiling for
 * those that no figure describes.
 *
 * @param lowest the power of ten of the lowest grid line
 * @param highest the logarithm of the largest error
 * @param decades the number of powers of ten from one grid line to the next
 */
record ErrorScale(int lowest, double highest, int decades, boolean hasCeiling) {
  private static final int MIN_EXPONENT = -18;
  private static final int MAX_EXPONENT = 3;
  private static final int MAX_SPAN = 12;
  private static final int MAX_INTERVALS = 6;

  /** This share of the smallest errors may lie below the scale, and is drawn at its lower end. */
  private static final double OUTLIERS = 0.02;

  /** The pixels between the logarithmic part and the floor or the ceiling. */
  private static final int GAP = 18;

  /** The scale that spans the errors of the tensors that differ, and what is explained of them. */
  static ErrorScale of(List<AssessedTensor> tensors) {
    double[] powers =
        tensors.stream()
            .filter(each -> each.error() != 0)
            .flatMapToDouble(each -> DoubleStream.of(each.error(), each.explained()))
            .filter(value -> value > 0 && Double.isFinite(value))
            .map(value -> Math.clamp(Math.log10(value), MIN_EXPONENT, MAX_EXPONENT))
            .sorted()
            .toArray();
    double highest = powers.length == 0 ? 0 : powers[powers.length - 1];
    double least = powers.length == 0 ? 0 : powers[(int) (powers.length * OUTLIERS)];
    int lowest = (int) Math.floor(Math.clamp(least, highest - MAX_SPAN, highest - 1));
    int decades = (int) Math.ceil((highest - lowest) / MAX_INTERVALS);
    return new ErrorScale(
        Math.floorDiv(lowest, decades) * decades,
        highest,
        decades,
        tensors.stream().anyMatch(each -> !Double.isFinite(each.error())));
  }

  /** Whether an error is too small for the logarithmic part. */
  boolean isBelow(double error) {
    return Math.log10(error) < lowest;
  }

  /** The vertical position of an error, between the chart's top and its bottom. */
  double y(double error, double top, double bottom) {
    if (error == 0) {
      return bottom;
    }
    if (!Double.isFinite(error)) {
      return top;
    }
    double share = (Math.clamp(Math.log10(error), lowest, highest) - lowest) / (highest - lowest);
    return bottom - GAP - share * (bottom - GAP - top - (hasCeiling ? GAP : 0));
  }

  void draw(FluidPlot plot, double top, double bottom) {
    plot.gridLine(bottom, "equal");
    for (int power = lowest; power <= highest; power += decades) {
      String label = (power == lowest ? "\u2264" : "") + (power == 0 ? "1" : "1e" + power);
      plot.gridLine(y(Math.pow(10, power), top, bottom), label);
    }
    if (hasCeiling) {
      plot.gridLine(top, "other");
    }
  }
}
