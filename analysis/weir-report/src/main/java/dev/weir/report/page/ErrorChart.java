package dev.weir.report.page;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.DiffMessages;
import dev.weir.diff.compare.Difference;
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
  private static final int MOST_POINTS = 400;
  private static final int MOST_STEPS = 12;
  private static final int EQUAL = -11;
  private static final int LEAST = -9;
  private static final int MOST = 0;
  private static final int BEYOND = 2;

  void draw() {
    var plot = new Plot(page, -0.5, tensors.size() - 0.5, EQUAL, BEYOND);
    long wrong = tensors.stream().filter(each -> !each.verdict().agrees()).count();
    String caption =
        "%s: relative L2 error of %s, of which %s not agree"
            .formatted(
                title,
                DiffMessages.count(tensors.size(), "tensor"),
                wrong + (wrong == 1 ? " does" : " do"));
    page.in(
        "figure.errors",
        () -> {
          plot.draw(caption, () -> fill(plot));
          page.put("figcaption", caption);
        });
  }

  private void fill(Plot plot) {
    plot.level(EQUAL, "equal");
    for (int power = LEAST; power <= MOST; power += 3) {
      plot.level(power, power == MOST ? "\u2265 1" : (power == LEAST ? "\u2264 1e" : "1e") + power);
    }
    plot.level(BEYOND, "no figure");
    drawSteps(plot);
    var line = new StringJoiner(" ");
    List<Integer> shown = worstOfEachStretch();
    shown.forEach(i -> line.add(plot.point(i, height(tensors.get(i)))));
    page.shape("polyline.trend", "points", line);
    for (int i : shown) {
      Difference each = tensors.get(i);
      page.in(
          each.verdict().agrees() ? "circle.agrees" : "circle.differs",
          () ->
              page.put(
                  "title", Markup.cut(DiffMessages.subject(each), 200) + ": " + each.verdict()),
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
      Integer step = tensors.get(i).place().step();
      if (i >= next
          && step != null
          && (i == 0 || !step.equals(tensors.get(i - 1).place().step()))) {
        plot.tick(i - 0.5, "step " + step);
        next = i + tensors.size() / MOST_STEPS;
      }
    }
  }

  private List<Integer> worstOfEachStretch() {
    int stretch = Math.ceilDiv(tensors.size(), MOST_POINTS);
    Comparator<Integer> worse =
        Comparator.<Integer, Boolean>comparing(i -> !tensors.get(i).verdict().agrees())
            .thenComparingDouble(i -> height(tensors.get(i)));
    return IntStream.iterate(0, from -> from < tensors.size(), from -> from + stretch)
        .mapToObj(
            from ->
                IntStream.range(from, Math.min(tensors.size(), from + stretch))
                    .boxed()
                    .max(worse)
                    .orElseThrow())
        .toList();
  }

  private static double height(Difference difference) {
    Difference.Figures figures = difference.outcome().figures();
    if (difference.verdict() == Verdict.IDENTICAL) {
      return EQUAL;
    }
    double error = figures == null ? Double.NaN : figures.relativeL2();
    if (error > 0 && Double.isFinite(error)) {
      return Math.clamp(Math.log10(error), LEAST, MOST);
    }
    return difference.verdict().agrees() ? LEAST : BEYOND;
  }
}
