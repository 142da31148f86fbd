package dev.weir.diff.assess;

import dev.weir.diff.join.StepSplit;
import dev.weir.diff.result.Assessment.Conclusion;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Objects to a step whose pieces add up to another batch than the other run's. In a 16-bit type,
 * the errors alone may leave one lost micro-batch of many in doubt, or not show it at all.
 */
final class BatchMismatch {
  private BatchMismatch() {}

  /** The objections, of which each step has one at most. */
  static List<Objection> find(DataflowGraph graph, RunSettings settings) {
    Map<Integer, List<TensorNode>> steps =
        graph.nodes().stream()
            .filter(node -> settings.splitOf(node) != null)
            .collect(
                Collectors.groupingBy(
                    node -> Objects.requireNonNull(node.step()),
                    TreeMap::new,
                    Collectors.toList()));
    return steps.values().stream()
        .flatMap(
            nodes ->
                Stream.ofNullable(
                    objectionTo(Objects.requireNonNull(settings.splitOf(nodes.getFirst())), nodes)))
        .toList();
  }

  private static @Nullable Objection objectionTo(StepSplit split, List<TensorNode> nodes) {
    TensorNode differing =
        nodes.stream()
            .filter(node -> node.judgement != null && !node.judgement.isExplained())
            .findFirst()
            .orElse(null);
    TensorNode input =
        nodes.stream()
            .filter(node -> node.name().equals(split.inputOfOtherSize()))
            .filter(node -> node.difference.isPaired() && !node.hasEqualShapes())
            .findFirst()
            .orElse(null);
    if (input == null) {
      return differing == null || differing.judgement == null || !split.hasOtherTokenCounts()
          ? null
          : Objection.fault(differing.judgement.reason(), differing, "");
    }
    String shapes = Objects.requireNonNull(input.difference.outcome().reason());
    return differing != null
        ? Objection.fault(shapes, input, "")
        : new Objection(
            Conclusion.UNSURE,
            "`%s` has another size, but the results that follow from it agree"
                .formatted(input.name()),
            input,
            shapes,
            "run both in float32, or if it is only padded otherwise, leave it out with --exclude");
  }
}
