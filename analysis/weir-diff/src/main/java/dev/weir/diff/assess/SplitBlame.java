package dev.weir.diff.assess;

import dev.weir.diff.explain.SplitCauses;
import dev.weir.diff.join.StepSplit;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A fault that comes from the way in which a batch is divided.
 *
 * @param loss the code that computes the loss, if that is to blame and not the suspect's own
 */
record SplitBlame(String cause, @Nullable Attribution loss) {
  /** Null if the suspect's step is not divided, or that is not the likely cause. */
  static @Nullable SplitBlame of(
      TensorNode suspect, DataflowGraph graph, ErrorMeter meter, RunSettings settings)
      throws IOException {
    StepSplit split = settings.splitOf(suspect);
    if (split == null || !suspect.difference.isPaired()) {
      return null;
    }
    List<TensorNode> step =
        graph.nodes().stream()
            .filter(node -> node.judgement != null && node.isInStepOf(suspect))
            .toList();
    // The gradient of a scalar loss is a constant, which says nothing about the loss's code.
    boolean startsBackward =
        step.stream()
            .noneMatch(
                node ->
                    node.index < suspect.index
                        && node.role == TensorRole.OUTPUT_GRADIENT
                        && node.length() > 1);
    Attribution loss =
        step.stream()
            .filter(node -> node.role == TensorRole.LOSS)
            .findFirst()
            .map(Attribution::ofBackward)
            .orElse(null);
    TensorNode gradient =
        suspect.role == TensorRole.GRADIENT
            ? suspect
            : step.stream()
                .filter(node -> node.role == TensorRole.GRADIENT)
                .max(Comparator.comparingLong(TensorNode::length))
                .orElse(null);
    return new SplitCauses(
            suspect.difference,
            factorOf(suspect, meter),
            gradient == null ? Double.NaN : factorOf(gradient, meter),
            suspect.derivation().operators(),
            startsBackward,
            split,
            settings.setupOf(suspect, Side.ACTUAL))
        .find()
        .map(cause -> new SplitBlame(cause.sentence(), cause.inLoss() ? loss : null))
        .orElse(null);
  }

  /** Statistics give the ratio of the norms exactly, and the factor only roughly. */
  private static double factorOf(TensorNode node, ErrorMeter meter) throws IOException {
    ErrorProfile profile = meter.profile(node);
    Double norm =
        profile.estimated() && node.isComparable()
            ? ErrorMeter.summaryOf(node.entry(Side.ACTUAL)).norm()
            : null;
    return norm == null
        ? profile.factor()
        : norm / meter.scaleOf(node, Side.ACTUAL) / profile.norm();
  }
}
