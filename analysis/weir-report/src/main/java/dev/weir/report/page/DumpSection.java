package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.Provenance;
import dev.weir.report.SourceLocator;
import dev.weir.diff.summary.DumpHistory;
import dev.weir.diff.summary.StepFigures;
import dev.weir.diff.summary.StepFigures.Quantity;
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
    DumpHistory.FirstNan nan = dump.firstNan();
    page.section(
        nan == null ? "section" : "section.warning",
        "dump",
        () -> {
          page.textElement("h2", "The dump over the steps");
          if (nan != null) {
            firstNan(nan);
          } else if (!dump.steps().isEmpty()) {
            long steps = dump.steps().stream().mapToInt(StepFigures::step).distinct().count();
            page.textElement(
                "p.facts", "No tensor holds a NaN in the " + Units.groupedCount(steps, "step") + " drawn here.");
          }
          findings.run();
          dump.gaps().stream().limit(MAX_GAPS).forEach(gap -> page.sentence("p.notice", gap));
          if (!dump.steps().isEmpty()) {
            figures();
          }
        });
  }

  private void firstNan(DumpHistory.FirstNan nan) {
    TensorEntry tensor = nan.tensor();
    long length = tensor.numeric().shape().stream().reduce(1L, (a, b) -> a * b);
    page.sentence(
        "p.notice",
        String.format(
            Locale.ROOT,
            "The first dumped NaN is in %s: %,d of %s.%s",
            DiffMessages.subject(tensor),
            nan.count(),
            Units.groupedCount(length, "element"),
            findingStep == null && !tensor.provenance().isOperator()
                ? " The option --check-numerics names the operator that makes a NaN."
                : ""));
    // A finding quotes the line that made it, which may well be an earlier one.
    if (findingStep == null) {
      source(tensor.provenance());
    }
  }

  private void source(Provenance provenance) {
    Lineage lineage = provenance.lineage();
    Provenance.Producer producer = provenance.producer();
    var snippet = new SourceSnippet(page, sources);
    page.element(
        "div.sides",
        () -> {
          if (lineage != null && !lineage.site().isEmpty()) {
            snippet.drawDumped("last computed", lineage.site());
          } else if (producer != null && !producer.site().isEmpty()) {
            snippet.drawDumped("written by `" + producer.name() + "`", producer.site());
          } else if (!provenance.site().isEmpty()) {
            snippet.drawDumped("dumped", provenance.site());
          }
        });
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
        () -> quantities.forEach(each -> new StepChart(page, steps, each).draw(nanStep)));
  }

  private void table(List<Quantity> quantities) {
    var head = new ArrayList<>(List.of("step", "rank"));
    for (Quantity each : quantities) {
      head.add(StepChart.title(each).toLowerCase(Locale.ROOT) + (each == Quantity.LOSS ? "" : "' norm"));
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

  /** The check sees every step, and the dump only the chosen ones. */
  private @Nullable Long nanStep() {
    DumpHistory.FirstNan nan = dump.firstNan();
    Integer dumped = nan == null ? null : nan.tensor().position().step();
    if (dumped == null) {
      return findingStep;
    }
    return findingStep == null ? dumped.longValue() : Math.min(findingStep, dumped);
  }
}
