package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.diff.Verdict;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.message.UnreadMessages;
import dev.weir.diff.numerics.ErrorMap;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Divergence;
import dev.weir.report.DiffText;
import dev.weir.report.SourceLocator;
import dev.weir.results.load.ComparedRuns;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Draws a comparison: the first divergence, where in that tensor it lies, and each rank's errors.
 */
record ComparisonSection(Markup page, ComparedRuns sides, SourceLocator sources) {
  private static final int MAX_RANKS = 64;
  private static final int MAX_ROWS = 200;

  /** {@code related} adds the links to the findings that concern the first divergence. */
  void draw(Runnable related) {
    Divergence first = comparison().first();
    page.element(
        "section.comparison." + (comparison().verdict().agrees() ? "good" : "error"),
        () -> {
          page.sentence("h2", DiffMessages.headline(comparison()));
          page.textElement(
              "p.facts", "Expected: " + sides.expected() + " \u00B7 actual: " + sides.actual());
          if (first != null) {
            DiffMessages.details(first.difference()).forEach(line -> page.sentence("p", line));
            DiffMessages.cause(first).ifPresent(line -> page.sentence("p.cause", line));
            related.run();
          }
          UnreadMessages.unverified(comparison(), false)
              .forEach(each -> page.sentence("p.notice", "not compared: " + each));
          comparison().notes().forEach(note -> page.sentence("p.notice", "note: " + note));
          UnreadMessages.notes(comparison().unread(), false)
              .forEach(note -> page.sentence("p.facts", "note: " + note));
          comparison().warnings().forEach(each -> page.sentence("p.notice", "warning: " + each));
          if (comparison().tensors().size() > 1) {
            page.textElement("h3", "Error along execution order");
            charts(first == null ? null : first.difference());
          }
          if (first != null) {
            page.sentence(
                "h3",
                comparison().tensors().size() > 1
                    ? "Where in `" + first.difference().name() + "`"
                    : "Where in the tensor");
            heatMap(first.difference());
            page.element(
                "div.sides",
                () ->
                    DiffMessages.origins(first.difference())
                        .forEach(
                            place ->
                                new SourceSnippet(page, sources)
                                    .draw(place.what(), place.site(), "")));
          }
          table();
        },
        "id",
        "comparison",
        "tabindex",
        -1);
  }

  private Comparison comparison() {
    return sides.comparison();
  }

  private void charts(@Nullable Difference first) {
    var ranks = new TreeMap<Integer, List<Difference>>();
    for (Difference each : comparison().tensors()) {
      ranks
          .computeIfAbsent(
              Objects.requireNonNullElse(each.position().rank(), -1), _ -> new ArrayList<>())
          .add(each);
    }
    int drawn = 0;
    for (Map.Entry<Integer, List<Difference>> rank : ranks.entrySet()) {
      if (drawn++ < MAX_RANKS || rank.getValue().contains(first)) {
        String title =
            rank.getKey() >= 0
                ? "Rank " + rank.getKey()
                : ranks.size() > 1 ? "All ranks together" : "All";
        new ErrorChart(page, title, rank.getValue(), first).draw();
      }
    }
    if (drawn > MAX_RANKS) {
      page.textElement(
          "p.facts",
          "Of %s ranks, the first %s are drawn, and the one that diverges first."
              .formatted(drawn, MAX_RANKS));
    }
  }

  private void heatMap(Difference first) {
    try {
      ErrorMap.of(first)
          .filter(map -> map.largest() > 0 || map.hasNonFinite())
          .ifPresentOrElse(
              map -> new HeatMap(page, map).draw(),
              () ->
                  page.textElement(
                      "p.facts",
                      "There is no picture: that needs the elements of both sides, in one shape and order, and values that differ."));
    } catch (IOException failure) {
      page.textElement("p.notice", "There is no picture: " + failure.getMessage());
    }
  }

  private void table() {
    List<Difference> listed =
        comparison().tensors().stream()
            .filter(each -> each.verdict() != Verdict.IDENTICAL)
            .toList();
    List<Difference> wrong = listed.stream().filter(each -> !each.verdict().agrees()).toList();
    List<Difference> rows = wrong.isEmpty() ? listed : wrong;
    if (!rows.isEmpty()) {
      page.element(
          "details",
          () -> {
            page.textElement(
                "summary",
                Units.groupedCount(rows.size(), "tensor")
                    + (wrong.isEmpty() ? " within tolerance" : " in disagreement")
                    + (rows.size() > MAX_ROWS ? "; the first " + MAX_ROWS : ""));
            page.table(
                "Tensors",
                DiffText.HEADER,
                rows.stream().limit(MAX_ROWS).map(DiffText::row).toList());
          });
    }
  }
}
