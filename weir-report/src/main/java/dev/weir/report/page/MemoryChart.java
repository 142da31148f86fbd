package dev.weir.report.page;

import dev.weir.diff.judge.Wording;
import dev.weir.report.FindingText;
import dev.weir.report.timeline.MemoryCurve;
import dev.weir.report.timeline.Step;
import dev.weir.trace.Origin;
import java.util.List;
import java.util.Locale;
import java.util.StringJoiner;
import java.util.TreeSet;

/**
 * Draws the live bytes of one space: over time if its trace has times, and otherwise along its
 * lines.
 */
record MemoryChart(Markup page, String space, MemoryCurve curve, Step last) {
  private static final int TICKS = 4;

  void draw() {
    List<MemoryCurve.Sample> samples = curve.samples();
    boolean timed = isTimed();
    double start = timed ? (double) samples.getFirst().time() : 0;
    double end =
        timed
            ? (double) Math.max(last.event().origin().timeNanos(), samples.getLast().time())
            : (double) last.line();
    var plot = new Plot(page, start, end, 0, (double) Math.max(1, curve.peak()));
    String peak = "peak " + FindingText.size(curve.peak());
    Step reached = curve.peakStep();
    String caption =
        "%s memory: %s, at %s (%s); %s live at the end"
            .formatted(
                space,
                peak,
                reached.name(),
                reached.event().origin().site().stream()
                    .findFirst()
                    .orElse("trace line " + reached.line()),
                FindingText.size(samples.getLast().last()));
    var points = new StringJoiner(" ");
    long level = 0;
    for (MemoryCurve.Sample sample : samples) {
      double at = (double) (timed ? sample.time() : sample.line());
      points.add(plot.point(at, (double) level)).add(plot.point(at, (double) sample.highest()));
      level = sample.last();
      if (level != sample.highest()) {
        points.add(plot.point(at, (double) level));
      }
    }
    points.add(plot.point(end, (double) level)).add(plot.point(end, 0));
    page.in(
        "figure",
        () -> {
          plot.draw(
              caption,
              () -> {
                for (long bytes : new TreeSet<>(List.of(0L, curve.peak() / 2, curve.peak()))) {
                  plot.level((double) bytes, FindingText.size(bytes));
                }
                for (int i = 0; i <= TICKS; i++) {
                  double at = i == TICKS ? end : start + (end - start) * i / TICKS;
                  plot.tick(
                      at,
                      timed
                          ? Wording.number((at - start) / 1e6) + " ms"
                          : String.format(Locale.ROOT, "line %,d", Math.round(at)));
                }
                page.shape("polygon.area", "points", points);
                plot.mark(
                    (double) (timed ? reached.event().origin().timeNanos() : reached.line()),
                    (double) curve.peak(),
                    peak);
              });
          page.put("figcaption", caption);
        });
  }

  /** Threads take their times before their turns, so these may be a little out of order. */
  private boolean isTimed() {
    List<MemoryCurve.Sample> samples = curve.samples();
    long first = samples.getFirst().time();
    return samples.stream()
            .allMatch(sample -> sample.time() != Origin.NO_TIME && sample.time() >= first)
        && Math.max(last.event().origin().timeNanos(), samples.getLast().time()) > first;
  }
}
