package dev.weir.report.page;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.Comparison;
import dev.weir.diff.compare.DiffMessages;
import dev.weir.diff.compare.Difference;
import dev.weir.diff.compare.Divergence;
import dev.weir.diff.compare.ErrorMap;
import dev.weir.diff.compare.UnreadMessages;
import dev.weir.report.DiffText;
import dev.weir.report.SourceLocator;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Two runs' tensors: the first divergence and where in it they part, and each rank's errors. */
record ComparisonSection(Markup page, ComparedRuns sides, SourceLocator sources) {
  private static final int MOST_RANKS = 64;
  private static final int MOST_ROWS = 200;

  /** {@code touching} adds the links to the findings that concern the first divergence. */
  void draw(Runnable touching) {
    Divergence first = comparison().first();
    page.in(
        "section.comparison." + (comparison().verdict().agrees() ? "good" : "error"),
        () -> {
          page.sentence("h2", DiffMessages.headline(comparison()));
          page.put(
              "p.facts", "Expected: " + sides.expected() + " \u00B7 actual: " + sides.actual());
          if (first != null) {
            DiffMessages.details(first.difference()).forEach(line -> page.sentence("p", line));
            DiffMessages.cause(first).ifPresent(line -> page.sentence("p.cause", line));
            touching.run();
          }
          UnreadMessages.doubts(comparison(), false)
              .forEach(each -> page.sentence("p.notice", "not compared: " + each));
          comparison().notes().forEach(note -> page.sentence("p.notice", "note: " + note));
          UnreadMessages.notes(comparison().passedOver(), false)
              .forEach(note -> page.sentence("p.facts", "note: " + note));
          comparison().warnings().forEach(each -> page.sentence("p.notice", "warning: " + each));
          if (comparison().tensors().size() > 1) {
            page.put("h3", "Error along execution order");
            charts(first == null ? null : first.difference());
          }
          if (first != null) {
            page.sentence(
                "h3",
                comparison().tensors().size() > 1
                    ? "Where in `" + first.difference().name() + "`"
                    : "Where in the tensor");
            picture(first.difference());
            page.in(
                "div.sides",
                () ->
                    DiffMessages.places(first.difference())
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
              Objects.requireNonNullElse(each.place().rank(), -1), _ -> new ArrayList<>())
          .add(each);
    }
    int drawn = 0;
    for (Map.Entry<Integer, List<Difference>> rank : ranks.entrySet()) {
      if (drawn++ < MOST_RANKS || rank.getValue().contains(first)) {
        String title =
            rank.getKey() >= 0
                ? "Rank " + rank.getKey()
                : ranks.size() > 1 ? "All ranks together" : "All";
        new ErrorChart(page, title, rank.getValue(), first).draw();
      }
    }
    if (drawn > MOST_RANKS) {
      page.put(
          "p.facts",
          "Of %s ranks, the first %s are drawn, and the one that parts first."
              .formatted(drawn, MOST_RANKS));
    }
  }

  private void picture(Difference first) {
    try {
      ErrorMap.of(first)
          .filter(map -> map.largest() > 0 || map.hasNonFinite())
          .ifPresentOrElse(
              map -> new HeatMap(page, map).draw(),
              () ->
                  page.put(
                      "p.facts",
                      "There is no picture: that needs the elements of both sides, in one shape and order, and values that differ."));
    } catch (IOException broken) {
      page.put("p.notice", "There is no picture: " + broken.getMessage());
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
      page.in(
          "details",
          () -> {
            page.put(
                "summary",
                DiffMessages.count(rows.size(), "tensor")
                    + (wrong.isEmpty() ? " within tolerance" : " in disagreement")
                    + (rows.size() > MOST_ROWS ? "; the first " + MOST_ROWS : ""));
            page.table(
                "Tensors",
                DiffText.HEAD,
                rows.stream().limit(MOST_ROWS).map(DiffText::row).toList());
          });
    }
  }
}
