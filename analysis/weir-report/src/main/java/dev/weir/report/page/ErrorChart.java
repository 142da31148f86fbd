package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.report.diff.AssessedTensor;
import dev.weir.report.diff.AssessedTensor.Standing;
import dev.weir.report.diff.ModelLayers;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Draws errors in execution order, over the area that the assessment explains. Bands mark the steps
 * and their phases above the chart, and the layers below it.
 */
final class ErrorChart {
  /** A narrower band would be invisible, and their number would grow with the dump. */
  private static final double MIN_BAND = 0.004;

  private static final int MARK_HEIGHT = 18;
  private static final int PADDING = 10;

  /** How much of the page a chart may take. */
  enum Size {
    LARGE(600, 220),
    SMALL(100, 110);

    final int points;
    final int height;

    Size(int points, int height) {
      this.points = points;
      this.height = height;
    }
  }

  /** Consecutive tensors that have one step, phase or layer, as shares of the width. */
  private record Span<T>(T value, double from, double to) {}

  private final Markup page;
  private final List<AssessedTensor> tensors;
  private final Size size;
  private final ErrorScale scale;
  private final List<Span<Integer>> steps;
  private final List<Span<Phase>> phases;
  private final List<Span<String>> layers;
  private final int top;
  private final int bottom;
  private final FluidPlot plot;

  ErrorChart(Markup page, List<AssessedTensor> tensors, ErrorScale scale, Size size) {
    this.page = page;
    this.tensors = tensors;
    this.scale = scale;
    this.size = size;
    steps = size == Size.SMALL ? spans(each -> each.difference().position().step()) : List.of();
    phases = spans(AssessedTensor::phase);
    layers = size == Size.LARGE ? layerSpans() : List.of();
    top = MARK_HEIGHT + bandHeight(steps) + bandHeight(phases) + PADDING;
    bottom = top + size.height;
    plot = new FluidPlot(page, bottom + PADDING + bandHeight(layers));
  }

  /** {@code markLabel} says what the focus is, if it is among the tensors. */
  void draw(String title, String markLabel) {
    String caption =
        "%s: the relative L2 error of %s, in execution order%s"
            .formatted(
                title,
                Units.groupedCount(tensors.size(), "tensor"),
                tensors.size() > size.points ? "; a point is the worst of its neighbours" : "");
    page.element(
        "figure.errors",
        () -> {
          plot.draw(caption, () -> fill(markLabel));
          page.textElement("figcaption", caption);
        });
  }

  private void fill(String markLabel) {
    List<Integer> shown = worstOfEachBucket();
    drawExplained(shown);
    drawBands();
    scale.draw(plot, top, bottom);
    plot.line(
        "polyline.trend",
        shown.stream().map(i -> FluidPlot.point(x(i), y(tensors.get(i).error()))).toList());
    int focus =
        shown.stream()
            .filter(i -> tensors.get(i).standing() == Standing.FOCUS)
            .findAny()
            .orElse(-1);
    if (focus >= 0) {
      plot.mark(x(focus), y(tensors.get(focus).error()), markLabel);
    }
    for (int i : shown) {
      AssessedTensor each = tensors.get(i);
      plot.dot(
          switch (each.standing()) {
            case EXPLAINED -> "agrees";
            case AFFECTED -> "affected";
            case UNEXPLAINED, FOCUS -> "differs";
          },
          x(i),
          y(each.error()),
          DiffMessages.subject(each.difference()).replace("`", "") + ": " + each.describeError(),
          i == (focus >= 0 ? focus : shown.getFirst()));
    }
  }

  private void drawExplained(List<Integer> shown) {
    if (tensors.stream().allMatch(each -> each.assessed() == null)) {
      return;
    }
    int bucket = bucketSize();
    var outline = new ArrayList<>(List.of(FluidPlot.point(0, bottom)));
    for (int i : shown) {
      double explained = tensors.get(i).explained();
      if (!Double.isNaN(explained)) {
        double y = scale.isBelow(explained) ? bottom : y(explained);
        int from = i - i % bucket;
        outline.add(FluidPlot.point(share(from), y));
        outline.add(FluidPlot.point(share(Math.min(tensors.size(), from + bucket)), y));
      }
    }
    outline.add(FluidPlot.point(1, bottom));
    plot.line("polygon.explained", outline);
  }

  private void drawBands() {
    for (Span<Integer> step : steps) {
      String name = "step " + step.value;
      plot.band(
          "plain", step.from, step.to, MARK_HEIGHT, name, List.of(name, step.value.toString()));
    }
    for (Span<Phase> phase : phases) {
      String name = phase.value.name().toLowerCase(Locale.ROOT);
      String brief =
          switch (phase.value) {
            case PARAMETERS -> "par";
            case FORWARD -> "fwd";
            case BACKWARD -> "bwd";
            case UPDATE -> "upd";
          };
      plot.band(
          name, phase.from, phase.to, MARK_HEIGHT + bandHeight(steps), name, List.of(name, brief));
    }
    for (int i = 0; i < layers.size(); i++) {
      Span<String> layer = layers.get(i);
      if (i % 2 == 0) {
        plot.column("rect.layer", layer.from, layer.to, top - PADDING, bottom + PADDING);
      }
      plot.band(
          "plain",
          layer.from,
          layer.to,
          bottom + PADDING,
          layer.value,
          ModelLayers.labels(layer.value));
    }
  }

  private List<Span<String>> layerSpans() {
    var model =
        new ModelLayers(
            tensors.stream()
                .map(AssessedTensor::module)
                .filter(Objects::nonNull)
                .collect(Collectors.toSet()));
    return this.<String>spans(each -> model.layerOf(each.module())).stream()
        .filter(span -> !span.value.isEmpty())
        .toList();
  }

  private <T> List<Span<T>> spans(Function<AssessedTensor, @Nullable T> property) {
    var spans = new ArrayList<Span<T>>();
    for (int from = 0, to = 1; from < tensors.size(); from = to++) {
      T value = property.apply(tensors.get(from));
      while (to < tensors.size() && Objects.equals(value, property.apply(tensors.get(to)))) {
        to++;
      }
      if (value != null && share(to - from) >= MIN_BAND) {
        spans.add(new Span<>(value, share(from), share(to)));
      }
    }
    return spans;
  }

  private List<Integer> worstOfEachBucket() {
    int bucket = bucketSize();
    return IntStream.iterate(0, from -> from < tensors.size(), from -> from + bucket)
        .mapToObj(
            from ->
                IntStream.range(from, Math.min(tensors.size(), from + bucket))
                    .boxed()
                    .max(
                        (a, b) ->
                            AssessedTensor.BY_IMPORTANCE.compare(tensors.get(a), tensors.get(b)))
                    .orElseThrow())
        .toList();
  }

  private int bucketSize() {
    return Math.ceilDiv(tensors.size(), size.points);
  }

  private double share(int count) {
    return (double) count / tensors.size();
  }

  private double x(int index) {
    return (index + 0.5) / tensors.size();
  }

  private double y(double error) {
    return scale.y(error, top, bottom);
  }

  private static int bandHeight(List<?> spans) {
    return spans.isEmpty() ? 0 : FluidPlot.BAND_HEIGHT;
  }
}
