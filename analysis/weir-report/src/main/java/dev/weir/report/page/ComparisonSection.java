package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.message.DiffMessages.TensorOrigin;
import dev.weir.diff.message.UnreadMessages;
import dev.weir.diff.numerics.ErrorMap;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Divergence;
import dev.weir.report.SourceLocator;
import dev.weir.report.diff.AssessedTensor;
import dev.weir.report.diff.AssessmentMessages;
import dev.weir.report.diff.SetupSummary;
import dev.weir.report.diff.TensorTable;
import dev.weir.report.diff.VerdictMessages;
import dev.weir.results.load.ComparedRuns;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Draws a comparison: the assessment and its suspect, the errors along the model, what differs in
 * the set-ups, the module tree, and the element-by-element verdict.
 */
record ComparisonSection(Markup page, ComparedRuns sides, SourceLocator sources) {
  private static final int MAX_ROWS = 200;

  /**
   * Draws all its sections.
   *
   * @param related adds the links to the findings that concern the divergence
   * @param runs adds each run's own summary, which follows the assessment
   */
  void draw(Runnable related, Runnable runs) {
    Assessment assessment = AssessmentMessages.leading(comparison());
    List<AssessedTensor> tensors = AssessedTensor.of(comparison());
    page.section(
        "section.comparison." + tone(assessment),
        "comparison",
        () -> conclusion(assessment, related));
    runs.run();
    ErrorSections errors =
        tensors.size() > 1 ? new ErrorSections(page, comparison(), tensors) : null;
    if (errors != null) {
      errors.drawCharts();
    }
    setup(SetupSummary.of(comparison()));
    if (errors != null) {
      errors.drawTree(sources);
    }
    if (assessment != null || !comparison().verdict().agrees()) {
      page.section("section", "elements", () -> elements(assessment, tensors));
    }
  }

  private Comparison comparison() {
    return sides.comparison();
  }

  private String tone(@Nullable Assessment assessment) {
    if (assessment != null && assessment.conclusion() == Assessment.Conclusion.UNSURE) {
      return "warning";
    }
    return AssessmentMessages.isHarmless(comparison()) ? "good" : "error";
  }

  private void conclusion(@Nullable Assessment assessment, Runnable related) {
    page.sentence("h2", AssessmentMessages.headline(comparison()));
    page.textElement(
        "p.facts", "Expected: " + sides.expected() + " \u00B7 actual: " + sides.actual());
    if (assessment != null) {
      AssessmentMessages.subheading(assessment).ifPresent(line -> page.sentence("p", line));
      Assessment.Suspect suspect = assessment.suspect();
      if (suspect != null) {
        AssessmentMessages.explanation(assessment, suspect)
            .forEach(line -> page.sentence("p.cause", line));
        origins(AssessmentMessages.origins(suspect));
      }
      AssessmentMessages.nextStep(assessment).ifPresent(line -> page.sentence("p.fix", line));
    } else {
      divergence();
    }
    related.run();
    UnreadMessages.unverified(comparison(), false)
        .forEach(each -> page.sentence("p.notice", "not compared: " + each));
    comparison().warnings().forEach(each -> page.sentence("p.notice", "warning: " + each));
    comparison().notes().forEach(note -> page.sentence("p.facts", "note: " + note));
    UnreadMessages.notes(comparison().unread(), false)
        .forEach(note -> page.sentence("p.facts", "note: " + note));
  }

  private void divergence() {
    Divergence first = VerdictMessages.blamed(comparison());
    if (first != null && first.difference().isPaired()) {
      DiffMessages.details(first.difference()).forEach(line -> page.sentence("p", line));
      VerdictMessages.cause(comparison(), first).ifPresent(line -> page.sentence("p.cause", line));
      Assessment assessment = comparison().assessment();
      if (assessment == null || assessment.suspect() == null) {
        origins(DiffMessages.origins(first.difference()));
      }
    }
    VerdictMessages.unpaired(comparison()).forEach(line -> page.sentence("p", line));
  }

  private void origins(List<TensorOrigin> origins) {
    page.element(
        "div.sides",
        () ->
            origins.forEach(
                place -> new SourceSnippet(page, sources).drawDumped(place.what(), place.site())));
  }

  private void setup(SetupSummary setup) {
    if (setup.isEmpty()) {
      return;
    }
    page.section(
        "section",
        "setup",
        () -> {
          page.textElement("h2", "What differs in the set-ups");
          if (!setup.rows().isEmpty()) {
            page.element("table.setup", () -> setupRows(setup.rows()));
          }
          if (setup.rows().size() > MAX_ROWS) {
            page.textElement(
                "p.facts",
                "These are the first %s of %s; weir diff --all lists them all."
                    .formatted(MAX_ROWS, Units.groupedCount(setup.rows().size(), "difference")));
          }
          setup.minor().ifPresent(line -> page.sentence("p.facts", line));
        });
  }

  private void setupRows(List<SetupSummary.Row> rows) {
    page.element(
        "tr",
        () ->
            List.of("what", "expected", "actual")
                .forEach(title -> page.textElement("th", title, "scope", "col")));
    for (SetupSummary.Row row : rows.subList(0, Math.min(MAX_ROWS, rows.size()))) {
      page.element(
          row.bearsOnSuspect() ? "tr.focus" : "tr",
          () -> {
            page.element(
                "th",
                () -> {
                  page.sentence(row.subject());
                  page.textElement("small", row.remark());
                },
                "scope",
                "row");
            page.textElement("td", row.expected());
            page.textElement("td", row.actual());
          });
    }
  }

  private void elements(@Nullable Assessment assessment, List<AssessedTensor> tensors) {
    page.textElement("h2", "Element by element");
    if (assessment != null) {
      page.sentence("p", VerdictMessages.verdict(comparison()));
      divergence();
    }
    Difference focus = AssessmentMessages.focus(comparison());
    if (focus != null && focus.isPaired()) {
      page.sentence("h3", "Where in " + DiffMessages.subject(focus));
      heatMap(focus);
    }
    table(TensorTable.brief(tensors, MAX_ROWS));
  }

  private void heatMap(Difference focus) {
    try {
      ErrorMap.of(focus)
          .filter(map -> map.largest() > 0 || map.hasNonFinite())
          .ifPresentOrElse(
              map -> new HeatMap(page, map).draw(),
              () ->
                  page.textElement(
                      "p.facts",
                      "There is no picture: that needs the elements of both sides, in one shape and order, and some beyond the tolerance."));
    } catch (IOException failure) {
      page.textElement("p.notice", "There is no picture: " + failure.getMessage());
    }
  }

  private void table(TensorTable table) {
    if (table.rows().isEmpty()) {
      return;
    }
    page.element(
        "details",
        () -> {
          page.textElement(
              "summary", table.title() + ": " + Units.groupedCount(table.rows().size(), "row"));
          page.table("Tensors", TensorTable.HEADER, table.rows());
          table.footer().ifPresent(line -> page.textElement("p.facts", line));
        });
  }
}
