package dev.weir.report.page;

import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.summary.StepFigures;
import dev.weir.diff.summary.StepFigures.Quantity;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Draws one quantity over a dump's steps, with a line for each rank. A value that is not finite is
 * drawn in a row of its own at the top.
 */
final class StepChart {
  private static final int MAX_RANKS = 8;
  private static final int MAX_POINTS = 400;
  private static final int HEIGHT = 176;
  private static final int NON_FINITE_Y = 26;
  private static final int TOP = 46;
  private static final int BOTTOM = HEIGHT - 26;
  private static final int STEP_LABELS = 4;

  /** Values that span more than this factor are drawn on a logarithmic scale. */
  private static final double LOGARITHMIC_SPAN = 100;

  private record Point(int step, int rank, double value) {}

  private record Series(int rank, int process) {
    static final Comparator<Series> ORDER =
        Comparator.comparingInt(Series::rank).thenComparingInt(Series::process);
  }

  private final Markup page;
  private final FluidPlot plot;
  private final Quantity quantity;
  private final Map<Series, List<Point>> ranks = new TreeMap<>(Series.ORDER);
  private final int firstStep;
  private final int lastStep;
  private final double lowest;
  private final double highest;
  private final boolean logarithmic;

  /** At least one of the steps must have the quantity. */
  StepChart(Markup page, List<StepFigures> steps, Quantity quantity) {
    this.page = page;
    this.quantity = quantity;
    plot = new FluidPlot(page, HEIGHT);
    firstStep = steps.getFirst().step();
    lastStep = steps.getLast().step();
    for (StepFigures each : steps) {
      Double value = each.figures().get(quantity);
      if (value != null) {
        ranks
            .computeIfAbsent(new Series(each.rank(), each.process()), _ -> new ArrayList<>())
            .add(new Point(each.step(), each.rank(), value));
      }
    }
    DoubleSummaryStatistics range =
        ranks.values().stream()
            .flatMap(List::stream)
            .mapToDouble(Point::value)
            .filter(Double::isFinite)
            .summaryStatistics();
    lowest = range.getMin();
    highest = range.getMax();
    logarithmic = lowest > 0 && highest / lowest > LOGARITHMIC_SPAN;
  }

  /** Draws it, with a labelled line at one step unless that is null. */
  void draw(@Nullable Long marked, String markLabel) {
    String caption =
        switch (quantity) {
              case LOSS -> "The mean of each step's losses";
              case GRADIENTS -> "The L2 norm of all parameters' gradients";
              case PARAMETERS -> "The L2 norm of all parameters, as each step starts";
              case ACTIVATIONS -> "The L2 norm of all modules' outputs";
              case OTHERS -> "The L2 norm of all other tensors";
            }
            + (logarithmic ? ", on a logarithmic scale" : "")
            + (ranks.size() > MAX_RANKS
                ? "; the first %s of %s ranks".formatted(MAX_RANKS, ranks.size())
                : ranks.size() > 1 ? "; a line for each rank" : "");
    page.element(
        "figure.history",
        () -> {
          page.textElement("h3", title(quantity));
          plot.draw(caption, () -> fill(marked, markLabel));
          page.textElement("figcaption", caption);
        });
  }

  static String title(Quantity quantity) {
    return switch (quantity) {
      case LOSS -> "Loss";
      case GRADIENTS -> "Gradients";
      case PARAMETERS -> "Parameters";
      case ACTIVATIONS -> "Activations";
      case OTHERS -> "Other tensors";
    };
  }

  private void fill(@Nullable Long marked, String markLabel) {
    drawAxes();
    if (marked != null && marked >= firstStep && marked <= lastStep) {
      plot.rule(x(marked), BOTTOM, markLabel);
    }
    int limit = MAX_POINTS / Math.min(MAX_RANKS, ranks.size());
    boolean isFirst = true;
    for (List<Point> all : ranks.values().stream().limit(MAX_RANKS).toList()) {
      List<Point> points = extremes(all, limit);
      plot.line(
          "polyline.series",
          points.stream()
              .filter(each -> Double.isFinite(each.value))
              .map(each -> FluidPlot.point(x(each.step), y(each.value)))
              .toList());
      for (Point each : points) {
        plot.dot(
            Double.isFinite(each.value) ? "agrees" : "differs",
            x(each.step),
            y(each.value),
            "step %s on rank %s: %s"
                .formatted(each.step, each.rank, DiffMessages.number(each.value, 6)),
            isFirst);
        isFirst = false;
      }
    }
  }

  private void drawAxes() {
    if (lowest <= highest) {
      double middle =
          logarithmic ? Math.sqrt(lowest) * Math.sqrt(highest) : lowest / 2 + highest / 2;
      int digits = labelDigits(middle);
      for (double value : lowest == highest ? List.of(lowest) : List.of(lowest, middle, highest)) {
        plot.gridLine(y(value), DiffMessages.number(value, digits));
      }
    }
    List<Double> others =
        ranks.values().stream()
            .flatMap(List::stream)
            .map(Point::value)
            .filter(value -> !Double.isFinite(value))
            .distinct()
            .toList();
    if (!others.isEmpty()) {
      plot.gridLine(
          NON_FINITE_Y, others.size() > 1 ? "NaN/inf" : others.getFirst().isNaN() ? "NaN" : "inf");
    }
    IntStream.rangeClosed(0, STEP_LABELS)
        .map(i -> (int) (firstStep + (long) (lastStep - firstStep) * i / STEP_LABELS))
        .distinct()
        .forEach(
            step ->
                page.textElement(
                    step == firstStep ? "text" : step == lastStep ? "text.end" : "text.note",
                    (step == firstStep ? "step " : "") + step,
                    "x",
                    FluidPlot.percent(x(step)),
                    "y",
                    HEIGHT - 6));
  }

  /** The fewest digits that tell the grid lines apart. */
  private int labelDigits(double middle) {
    return IntStream.rangeClosed(3, 7)
        .filter(
            digits -> {
              String label = DiffMessages.number(middle, digits);
              return lowest == highest
                  || !(label.equals(DiffMessages.number(lowest, digits))
                      || label.equals(DiffMessages.number(highest, digits)));
            })
        .findFirst()
        .orElse(7);
  }

  /** The largest of each group of neighbours, so that no spike and no NaN is lost. */
  private static List<Point> extremes(List<Point> points, int limit) {
    int bucket = Math.ceilDiv(points.size(), limit);
    return IntStream.iterate(0, from -> from < points.size(), from -> from + bucket)
        .mapToObj(from -> points.subList(from, Math.min(points.size(), from + bucket)))
        .map(group -> Collections.max(group, Comparator.comparingDouble(Point::value)))
        .toList();
  }

  private double x(long step) {
    return firstStep == lastStep ? 0.5 : (double) (step - firstStep) / (lastStep - firstStep);
  }

  private double y(double value) {
    if (!Double.isFinite(value)) {
      return NON_FINITE_Y;
    }
    double share =
        logarithmic
            ? Math.log(value / lowest) / Math.log(highest / lowest)
            : lowest == highest ? 0.5 : (value - lowest) / (highest - lowest);
    return BOTTOM - share * (BOTTOM - TOP);
  }
}
