package dev.weir.diff.assess;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.Lineage;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.Shapes;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A step whose forward and backward passes do not correspond between the runs. From there on,
 * tensors of one name hold other things, so a difference between them proves nothing.
 *
 * @param start the position of the first tensor that does not correspond
 */
record PassMismatch(int start, Objection objection) {
  /** The first one, if there is any. */
  static @Nullable PassMismatch find(DataflowGraph graph, RunSettings settings) {
    List<TensorNode> losses =
        graph.nodes().stream()
            .filter(node -> node.role == TensorRole.LOSS && node.step() != null)
            .toList();
    PassMismatch acrossSteps = findAcrossSteps(graph);
    if (acrossSteps != null) {
      return acrossSteps;
    }
    TensorNode paired = null;
    for (TensorNode loss : losses) {
      Side skipped = settings.sideThatSkipped(loss);
      if (skipped != null) {
        return new PassMismatch(
            startOf(graph, loss),
            Objection.unsure(
                "the `GradScaler` of %s skipped an update in step %d, so the runs train on other batches"
                    .formatted(skipped, loss.step()),
                "give it a lower `init_scale`"));
      }
      if (loss.difference.isPaired()) {
        paired = paired != null && paired.isInStepOf(loss) ? paired : loss;
      } else if (paired != null && paired.isInStepOf(loss) && TensorNames.isRepeat(loss.name())) {
        return new PassMismatch(
            startOf(graph, paired),
            Objection.unsure(
                "%s makes more backward passes in step %d, as gradient accumulation does"
                    .formatted(loss.isIn(Side.EXPECTED) ? Side.EXPECTED : Side.ACTUAL, loss.step()),
                "compare only the weights, with --only '*.updated'"));
      }
    }
    return null;
  }

  /**
   * With no optimizer, each micro-batch is a step. It has a smaller input than the other run's
   * step, and the next step adds to its gradients.
   */
  private static @Nullable PassMismatch findAcrossSteps(DataflowGraph graph) {
    TensorNode input =
        graph.nodes().stream()
            .filter(node -> node.role == TensorRole.INPUT && node.difference.isPaired())
            .findFirst()
            .orElse(null);
    if (input == null || input.entries().anyMatch(each -> !each.isReadable())) {
      return null;
    }
    long excess = lengthOf(input, Side.ACTUAL) - lengthOf(input, Side.EXPECTED);
    Side divided = excess < 0 ? Side.ACTUAL : Side.EXPECTED;
    List<TensorEntry> own =
        graph.nodes().stream()
            .filter(node -> node.isIn(divided))
            .map(node -> node.entry(divided))
            .toList();
    return excess != 0
            && own.stream().noneMatch(each -> each.provenance().role() == TensorRole.UPDATED)
            && own.stream().anyMatch(PassMismatch::addsToEarlierStep)
        ? new PassMismatch(
            input.index,
            Objection.unsure(
                "%s accumulates its gradients over several steps, so the runs' steps do not correspond"
                    .formatted(divided),
                "call `weir_torch.manual_steps()` first, and `weir_torch.end_step()` after each update"))
        : null;
  }

  private static long lengthOf(TensorNode node, Side side) {
    return Shapes.length(node.entry(side).numeric().shape());
  }

  private static boolean addsToEarlierStep(TensorEntry entry) {
    Lineage lineage = entry.provenance().lineage();
    return entry.provenance().role() == TensorRole.GRADIENT
        && lineage != null
        && lineage.sources().stream().anyMatch(source -> source.name().equals(entry.name()));
  }

  /** Whether an objection rests on tensors that do not correspond. */
  boolean voids(Objection other) {
    return other.node() != null && other.node().index >= start;
  }

  /** The forward passes correspond too, unless the batch is divided otherwise. */
  private static int startOf(DataflowGraph graph, TensorNode firstLoss) {
    return graph.nodes().stream()
        .filter(node -> node.isInStepOf(firstLoss) && node.phase == Phase.FORWARD)
        .filter(node -> node.difference.isPaired() && !node.hasEqualShapes())
        .mapToInt(node -> Math.min(node.index, firstLoss.index))
        .findFirst()
        .orElse(firstLoss.index);
  }
}
