package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.diff.Verdict;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.result.Difference;
import java.util.Comparator;
import java.util.List;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Draws one rank's errors along execution order, on a logarithmic scale with a floor for tensors
 * that are equal and a ceiling for those that no number describes.
 */
record ErrorChart(Markup page, String title, List<Difference> tensors, @Nullable Difference first) {
  private static final int MAX_POINTS = 400;
  private static final int MAX_STEPS = 12;
  private static final int EQUAL = -11;
  private static final int MIN_EXPONENT = -9;
  private static final int MAX_EXPONENT = 0;
  private static final int NO_FIGURE = 2;

  void draw() {
    var plot = new Plot(page, -0.5, tensors.size() - 0.5, EQUAL, NO_FIGURE);
    long wrong = tensors.stream().filter(each -> !each.verdict().agrees()).count();
    String caption =
        "%s: relative L2 error of %s, of which %s not agree"
            .formatted(
                title,
                Units.groupedCount(tensors.size(), "tensor"),
                wrong + (wrong == 1 ? " does" : " do"));
    page.element(
        "figure.errors",
        () -> {
          plot.draw(caption, () -> fill(plot));
          page.textElement("figcaption", caption);
        });
  }

  private void fill(Plot plot) {
    plot.horizontalGridLine(EQUAL, "equal");
    for (int power = MIN_EXPONENT; power <= MAX_EXPONENT; power += 3) {
      plot.horizontalGridLine(
          power,
          power == MAX_EXPONENT
              ? "\u2265 1"
              : (power == MIN_EXPONENT ? "\u2264 1e" : "1e") + power);
    }
    plot.horizontalGridLine(NO_FIGURE, "no figure");
    drawSteps(plot);
    var line = new StringJoiner(" ");
    List<Integer> shown = worstOfEachBucket();
    shown.forEach(i -> line.add(plot.point(i, height(tensors.get(i)))));
    page.shape("polyline.trend", "points", line);
    for (int i : shown) {
      Difference each = tensors.get(i);
      page.element(
          each.verdict().agrees() ? "circle.agrees" : "circle.differs",
          () ->
              page.textElement(
                  "title",
                  Markup.truncate(DiffMessages.subject(each), 200) + ": " + each.verdict()),
          "cx",
          plot.x(i),
          "cy",
          plot.y(height(each)),
          "r",
          2.5);
    }
    int at = tensors.indexOf(first);
    if (first != null && at >= 0) {
      plot.mark(at, height(first), "first divergence: " + first.name());
    }
  }

  private void drawSteps(Plot plot) {
    int next = 0;
    for (int i = 0; i < tensors.size(); i++) {
      Integer step = tensors.get(i).position().step();
      if (i >= next
          && step != null
          && (i == 0 || !step.equals(tensors.get(i - 1).position().step()))) {
        plot.verticalGridLine(i - 0.5, "step " + step);
        next = i + tensors.size() / MAX_STEPS;
      }
    }
  }

  private List<Integer> worstOfEachBucket() {
    int bucket = Math.ceilDiv(tensors.size(), MAX_POINTS);
    Comparator<Integer> worse =
        Comparator.<Integer, Boolean>comparing(i -> !tensors.get(i).verdict().agrees())
            .thenComparingDouble(i -> height(tensors.get(i)));
    return IntStream.iterate(0, from -> from < tensors.size(), from -> from + bucket)
        .mapToObj(
            from ->
                IntStream.range(from, Math.min(tensors.size(), from + bucket))
                    .boxed()
                    .max(worse)
                    .orElseThrow())
        .toList();
  }

  private static double height(Difference difference) {
    Difference.ErrorMetrics figures = difference.outcome().metrics();
    if (difference.verdict() == Verdict.IDENTICAL) {
      return EQUAL;
    }
    double error = figures == null ? Double.NaN : figures.relativeL2();
    if (error > 0 && Double.isFinite(error)) {
      return Math.clamp(Math.log10(error), MIN_EXPONENT, MAX_EXPONENT);
    }
    return difference.verdict().agrees() ? MIN_EXPONENT : NO_FIGURE;
  }
}
