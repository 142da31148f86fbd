package dev.weir.report.page;

import dev.weir.report.diff.AssessedTensor;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.stream.DoubleStream;

/**
 * A logarithmic axis of relative errors, with a floor for tensors that are equal and a ceiling for
 * those that no figure describes.
 *
 * @param lowest the power of ten of the lowest grid line
 * @param decades the number of powers of ten from one grid line to the next
 */
record ErrorScale(int lowest, int highest, int decades, boolean hasCeiling) {
  private static final int MIN_EXPONENT = -18;
  private static final int MAX_EXPONENT = 3;
  private static final int MAX_SPAN = 12;
  private static final int MAX_INTERVALS = 5;

  /** The pixels between the logarithmic part and the floor or the ceiling. */
  private static final int GAP = 18;

  /** The scale that spans some tensors' errors, and what is explained of them. */
  static ErrorScale of(List<AssessedTensor> tensors) {
    DoubleSummaryStatistics powers =
        tensors.stream()
            .flatMapToDouble(each -> DoubleStream.of(each.error(), each.explained()))
            .filter(value -> value > 0 && Double.isFinite(value))
            .map(value -> Math.clamp(Math.log10(value), MIN_EXPONENT, MAX_EXPONENT))
            .summaryStatistics();
    int highest = powers.getCount() == 0 ? 0 : (int) Math.ceil(powers.getMax());
    int span =
        powers.getCount() == 0
            ? 2
            : Math.clamp(highest - (int) Math.floor(powers.getMin()), 2, MAX_SPAN);
    int decades = Math.ceilDiv(span, MAX_INTERVALS);
    return new ErrorScale(
        highest - decades * Math.ceilDiv(span, decades),
        highest,
        decades,
        tensors.stream().anyMatch(each -> !Double.isFinite(each.error())));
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
      plot.gridLine(y(Math.pow(10, power), top, bottom), power == 0 ? "1" : "1e" + power);
    }
    if (hasCeiling) {
      plot.gridLine(top, "other");
    }
  }
}
