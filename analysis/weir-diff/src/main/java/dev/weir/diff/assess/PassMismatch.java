package dev.weir.diff.assess;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.TensorRole;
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
