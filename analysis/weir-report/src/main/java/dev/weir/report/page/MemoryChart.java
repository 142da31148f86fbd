package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.diff.message.DiffMessages;
import dev.weir.report.timeline.MemoryCurve;
import dev.weir.report.timeline.TimelineEvent;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.TreeSet;
import java.util.stream.IntStream;

/**
 * Draws the live bytes of one space: over time if its trace has times, and otherwise along its
 * lines.
 *
 * @param whole whether the trace was read to its end
 */
record MemoryChart(
    Markup page, String space, MemoryCurve curve, TimelineEvent last, boolean whole) {
  private static final int TICKS = 4;

  void draw() {
    List<MemoryCurve.MemorySample> samples = curve.samples();
    long lastAt = curve.isTimed() ? last.traceEvent().origin().timeNanos() : last.line();
    double start = curve.isTimed() ? (double) samples.getFirst().at() : 0;
    double end = (double) Math.max(Math.max(lastAt, curve.peakAt()), samples.getLast().at());
    var plot = new Plot(page, start, end, 0, (double) Math.max(1, curve.peak()));
    var points = new StringJoiner(" ");
    long level = 0;
    for (MemoryCurve.MemorySample sample : samples) {
      points.add(plot.point((double) sample.at(), (double) level));
      points.add(plot.point((double) sample.at(), (double) sample.highest()));
      level = sample.last();
      if (level != sample.highest()) {
        points.add(plot.point((double) sample.at(), (double) level));
      }
    }
    points.add(plot.point(end, (double) level)).add(plot.point(end, 0));
    page.element(
        "figure",
        () -> {
          plot.draw(
              caption(),
              () -> {
                axes(plot);
                page.shape("polygon.area", "points", points);
                plot.mark(
                    (double) curve.peakAt(),
                    (double) curve.peak(),
                    "peak " + Units.size(curve.peak()));
              });
          page.textElement("figcaption", caption());
        });
  }

  private void axes(Plot plot) {
    for (long bytes : new TreeSet<>(List.of(0L, curve.peak() / 2, curve.peak()))) {
      plot.horizontalGridLine((double) bytes, Units.size(bytes));
    }
    double span = plot.right() - plot.left();
    IntStream.rangeClosed(0, TICKS)
        .mapToDouble(i -> i == TICKS ? plot.right() : plot.left() + Math.floor(span * i / TICKS))
        .distinct()
        .forEach(
            at ->
                plot.verticalGridLine(
                    at,
                    curve.isTimed()
                        ? DiffMessages.number((at - plot.left()) / 1e6) + " ms"
                        : String.format(Locale.ROOT, "line %,.0f", at)));
  }

  private String caption() {
    TimelineEvent reached = curve.peakEvent();
    return "%s memory%s: peak %s, at %s (%s)%s"
        .formatted(
            space,
            whole ? "" : ", as far as the trace is stored",
            Units.size(curve.peak()),
            reached.name(),
            reached.traceEvent().origin().site().stream()
                .findFirst()
                .orElse("trace line " + reached.line()),
            whole ? "; " + Units.size(curve.samples().getLast().last()) + " live at the end" : "");
  }
}
