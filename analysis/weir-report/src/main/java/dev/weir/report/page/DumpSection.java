package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.summary.DumpHistory;
import dev.weir.diff.summary.StepFigures;
import dev.weir.diff.summary.StepFigures.Quantity;
import dev.weir.dump.format.NonFiniteTensors;
import dev.weir.report.SourceLocator;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Draws one run's dump over its steps, and its first NaN.
 *
 * @param findingStep the step in which {@code --check-numerics} first saw a NaN or an infinity made
 */
record DumpSection(
    Markup page, DumpHistory dump, @Nullable Long findingStep, SourceLocator sources) {
  private static final int MAX_GAPS = 10;
  private static final int MAX_ROWS = 64;

  /** {@code findings} adds the links to the findings of {@code --check-numerics}. */
  void draw(Runnable findings) {
    page.section(
        dump.nonFinite() == null ? "section" : "section.warning",
        "dump",
        () -> {
          page.textElement("h2", "The dump over the steps");
          nonFinite();
          findings.run();
          dump.gaps().stream().limit(MAX_GAPS).forEach(gap -> page.sentence("p.notice", gap));
          if (dump.gaps().size() > MAX_GAPS) {
            page.textElement(
                "p.notice",
                Units.groupedCount(dump.gaps().size() - MAX_GAPS, "more step")
                    + " cannot be drawn.");
          }
          if (!dump.steps().isEmpty()) {
            figures();
          }
        });
  }

  private void nonFinite() {
    NonFiniteTensors first = dump.nonFinite();
    NonFiniteTensors nans = dump.nans();
    if (first == null) {
      if (!dump.steps().isEmpty()) {
        page.textElement("p.facts", "No tensor of the steps below holds a NaN.");
      }
      return;
    }
    if (first.elements().nan() == 0) {
      page.sentence("p.notice", "The first dumped infinity is in " + place(first) + ".");
    }
    if (nans != null) {
      page.sentence(
          "p.notice",
          "The first dumped NaN is in %s, which holds %s."
              .formatted(place(nans), Units.groupedCount(nans.elements().nan(), "NaN")));
    }
    // A finding quotes the line that made it, which may well be an earlier one.
    if (findingStep == null) {
      List<String> site = (nans == null ? first : nans).site();
      if (!site.isEmpty()) {
        page.element(
            "div.sides", () -> new SourceSnippet(page, sources).drawDumped("first seen", site));
      }
      page.sentence("p.facts", "`weir run --check-numerics` names the operator that makes it.");
    }
  }

  private static String place(NonFiniteTensors first) {
    return "`%s` at step %s on rank %s".formatted(first.name(), first.step(), first.rank());
  }

  /** One step makes no curve, so its figures are a table. */
  private void figures() {
    List<StepFigures> steps = dump.steps();
    List<Quantity> quantities =
        Arrays.stream(Quantity.values())
            .filter(each -> steps.stream().anyMatch(step -> step.figures().containsKey(each)))
            .toList();
    if (steps.getFirst().step() == steps.getLast().step()) {
      table(quantities);
      return;
    }
    Long nanStep = nanStep();
    page.element(
        "div.sides",
        () ->
            quantities.forEach(
                each ->
                    new StepChart(page, steps, each)
                        .draw(nanStep, dump.nans() == null ? "first finding" : "first NaN")));
  }

  private void table(List<Quantity> quantities) {
    var head = new ArrayList<>(List.of("step", "rank"));
    for (Quantity each : quantities) {
      head.add(
          StepChart.title(each).toLowerCase(Locale.ROOT) + (each == Quantity.LOSS ? "" : "' norm"));
    }
    var rows = new ArrayList<List<String>>();
    for (StepFigures step : dump.steps().subList(0, Math.min(MAX_ROWS, dump.steps().size()))) {
      var row = new ArrayList<>(List.of(String.valueOf(step.step()), String.valueOf(step.rank())));
      for (Quantity each : quantities) {
        Double value = step.figures().get(each);
        row.add(value == null ? "" : DiffMessages.number(value, 6));
      }
      rows.add(row);
    }
    page.table("The dumped step", head, rows);
  }

  /** The step to mark: the dump's first NaN, or with none, the first finding's. */
  private @Nullable Long nanStep() {
    NonFiniteTensors nans = dump.nans();
    Integer dumped = nans == null ? null : nans.step();
    return dumped == null ? findingStep : Long.valueOf(dumped);
  }
}
