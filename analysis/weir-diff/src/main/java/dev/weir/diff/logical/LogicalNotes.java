package dev.weir.diff.logical;

import dev.weir.base.text.Units;
import dev.weir.diff.set.TensorNames;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The notes that say how two runs were merged, and what was left out of them. */
record LogicalNotes(LogicalRun expected, LogicalRun actual) {
  private static final int MAX_EXAMPLES = 3;

  List<String> all(Map<String, String> renamedModules, boolean common) {
    var notes = new ArrayList<>(List.of(common ? method() : advice()));
    if (hidesFactor()) {
      notes.add(
          "the gradients are reduced or rescaled after backward, and then clipped, which can hide a wrong constant factor; to rule that out, turn clipping off in both runs");
    }
    if (!renamedModules.isEmpty()) {
      notes.add(
          "paired modules that have other names, by their weights and their order: "
              + examples(
                  renamedModules.entrySet().stream()
                      .map(each -> "`%s` is `%s`".formatted(each.getValue(), each.getKey()))
                      .toList()));
    }
    leftOutByReason()
        .forEach((why, names) -> notes.add("left out " + examples(names) + ", since " + why));
    return notes;
  }

  private boolean hidesFactor() {
    return Stream.of(expected, actual)
        .anyMatch(run -> run.tensors.stream().anyMatch(MergedTensor::isClipped));
  }

  private String method() {
    boolean applied =
        Stream.of(expected, actual)
            .flatMap(run -> run.tensors.stream())
            .anyMatch(MergedTensor::isApplied);
    return "%s, so each tensor was put together as one device would have it%s"
        .formatted(division(), applied ? ", and each gradient taken as the optimizer saw it" : "");
  }

  private String advice() {
    return division()
        + ", so compare them with --common; without it, only the assessment puts their tensors together";
  }

  private String division() {
    return expected.hasManyRanks() || actual.hasManyRanks()
        ? "the runs divide the work differently (%s against %s)"
            .formatted(divisionOf(expected), divisionOf(actual))
        : "the runs divide a step into other numbers of passes";
  }

  /** State is not listed, since it never counts. The passes and steps of a tensor are one. */
  private Map<String, Set<String>> leftOutByReason() {
    var names = new LinkedHashMap<String, Set<String>>();
    for (LogicalRun run : List.of(expected, actual)) {
      for (MergedTensor tensor : run.tensors) {
        String why = tensor.tensor().whyLeftOut();
        if (why != null
            && !tensor.anchor().provenance().isState()
            && !StageNames.infersShapes(tensor.anchor())) {
          names
              .computeIfAbsent(why, _ -> new LinkedHashSet<>())
              .add("`" + TensorNames.withoutCounters(tensor.name()) + "`");
        }
      }
    }
    return names;
  }

  private static String divisionOf(LogicalRun run) {
    String ranks = Units.groupedCount(run.distribution.size(), "rank");
    return run.staged.isPipeline() ? ranks + " in " + run.staged.stages.count() + " stages" : ranks;
  }

  private static String examples(Collection<String> items) {
    String shown = items.stream().limit(MAX_EXAMPLES).collect(Collectors.joining(", "));
    return items.size() > MAX_EXAMPLES
        ? shown + ", and " + Units.groupedCount(items.size() - MAX_EXAMPLES, "other")
        : shown;
  }
}
