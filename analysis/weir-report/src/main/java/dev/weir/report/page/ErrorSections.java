package dev.weir.report.page;

import dev.weir.base.text.Units;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.set.TensorEntry.RunPosition;
import dev.weir.report.SourceLocator;
import dev.weir.report.diff.AssessedTensor;
import dev.weir.report.diff.AssessedTensor.Standing;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;

/**
 * Draws where a comparison's errors lie: along the model and in its module tree for the step that
 * matters most, and in a small chart for each rank.
 */
final class ErrorSections {
  private static final int MAX_RANKS = 64;
  private static final int MAX_OPEN_RANKS = 4;

  private final Markup page;
  private final Comparison comparison;
  private final List<AssessedTensor> tensors;
  private final ErrorScale scale;
  private final RunPosition chosen;
  private final List<AssessedTensor> chosenTensors;

  ErrorSections(Markup page, Comparison comparison, List<AssessedTensor> tensors) {
    this.page = page;
    this.comparison = comparison;
    this.tensors = tensors;
    scale = ErrorScale.of(tensors);
    chosen =
        tensors.stream()
            .filter(each -> each.standing() == Standing.FOCUS)
            .findFirst()
            .or(() -> tensors.stream().filter(each -> each.error() != 0).findFirst())
            .orElse(tensors.getFirst())
            .difference()
            .position();
    chosenTensors = tensors.stream().filter(this::isChosen).toList();
  }

  void drawCharts() {
    page.section(
        "section",
        "errors",
        () -> {
          page.textElement("h2", "Error along the model");
          legend();
          new ErrorChart(page, chosenTensors, ErrorScale.of(chosenTensors), ErrorChart.Size.LARGE)
              .draw(chosenTitle(), markLabel());
          if (chosenTensors.size() < tensors.size()) {
            drawRanks();
          }
        });
  }

  void drawTree(SourceLocator sources) {
    Assessment assessment = comparison.assessment();
    Assessment.Suspect suspect = assessment == null ? null : assessment.suspect();
    var tree =
        new ModuleTreeView(page, sources, chosenTensors, suspect == null ? null : suspect.module());
    if (tree.hasModules()) {
      page.section(
          "section",
          "modules",
          () -> {
            page.textElement("h2", "Modules");
            page.textElement(
                "p.facts",
                chosenTitle() + ". A module shows the largest relative L2 error within it.");
            tree.draw();
          });
    }
  }

  private void drawRanks() {
    var ranks = new TreeMap<Integer, List<AssessedTensor>>();
    for (AssessedTensor each : tensors) {
      int rank = Objects.requireNonNullElse(each.difference().position().rank(), -1);
      ranks.computeIfAbsent(rank, _ -> new ArrayList<>()).add(each);
    }
    Runnable charts =
        () ->
            ranks.entrySet().stream()
                .limit(MAX_RANKS)
                .forEach(rank -> drawRank(rank, ranks.size()));
    if (ranks.size() <= MAX_OPEN_RANKS) {
      charts.run();
      return;
    }
    page.element(
        "details",
        () -> {
          page.textElement(
              "summary",
              (ranks.size() > MAX_RANKS ? "The first " + MAX_RANKS + " of " : "All ")
                  + Units.groupedCount(ranks.size(), "rank"));
          charts.run();
        });
  }

  private void drawRank(Map.Entry<Integer, List<AssessedTensor>> rank, int ranks) {
    String title =
        ranks == 1
            ? "Every step"
            : rank.getKey() < 0 ? "All ranks together" : "Every step on rank " + rank.getKey();
    new ErrorChart(page, rank.getValue(), scale, ErrorChart.Size.SMALL).draw(title, markLabel());
  }

  private void legend() {
    boolean assessed = tensors.stream().anyMatch(each -> each.assessed() != null);
    page.element(
        "p.legend",
        () -> {
          if (assessed) {
            page.legendKey("explained", "what round-off and the inputs' errors explain");
          }
          page.legendKey("dot.agrees", assessed ? "explained" : "within the tolerance");
          if (has(Standing.UNEXPLAINED) || has(Standing.FOCUS)) {
            page.legendKey("dot.differs", assessed ? "not explained" : "beyond the tolerance");
          }
          if (has(Standing.AFFECTED)) {
            page.legendKey("dot.affected", "differs after the suspect");
          }
          if (scale.hasCeiling()) {
            page.textElement("span", "other: no figure, as for a NaN or another shape");
          }
        });
  }

  private boolean has(Standing standing) {
    return tensors.stream().anyMatch(each -> each.standing() == standing);
  }

  /** A tensor that was gathered from all ranks belongs to each. */
  private boolean isChosen(AssessedTensor tensor) {
    RunPosition position = tensor.difference().position();
    Integer rank = position.rank();
    return Objects.equals(position.step(), chosen.step())
        && (rank == null || rank == Objects.requireNonNullElse(chosen.rank(), 0).intValue());
  }

  private String chosenTitle() {
    return (chosen.step() == null ? "All tensors" : "Step " + chosen.step())
        + (chosen.rank() == null ? "" : " on rank " + chosen.rank());
  }

  private String markLabel() {
    Assessment assessment = comparison.assessment();
    if (assessment == null || assessment.suspect() == null) {
      return "first divergence";
    }
    return assessment.conclusion() == Assessment.Conclusion.FAULT ? "the fault enters" : "suspect";
  }
}
