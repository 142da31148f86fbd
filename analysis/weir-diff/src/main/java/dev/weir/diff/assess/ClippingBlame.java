package dev.weir.diff.assess;

import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/**
 * Looks past the factor that clipping gives to all the gradients of a step, once one wrong gradient
 * has changed their norm.
 */
record ClippingBlame(DataflowGraph graph, ErrorMeter meter) {
  private static final double SAME_FACTOR = 0.05;

  /** How much of the error of a multiple its factor accounts for. */
  private static final double SHARE_OF_FACTOR = 0.9;

  /** The objection to the gradient that changed the norm, or else the given one. */
  Objection trace(Objection objection) throws IOException {
    TensorNode first = objection.node();
    if (first == null || !isWrongGradient(first) || !isMultiple(first)) {
      return objection;
    }
    List<TensorNode> wrong =
        graph.nodes().stream()
            .filter(node -> node.isInStepOf(first) && isWrongGradient(node))
            .toList();
    var odd = new ArrayList<TensorNode>();
    double usual = meter.profile(wrong.get(wrong.size() / 2)).factor();
    for (TensorNode node : wrong) {
      if (!isMultiple(node)) {
        return objectionTo(node);
      }
      if (Math.abs(meter.profile(node).factor() / usual - 1) > SAME_FACTOR) {
        odd.add(node);
      }
    }
    // Many with another factor are those of a stage that clips by itself.
    return odd.size() == 1 && wrong.size() > 2 ? objectionTo(odd.getFirst()) : objection;
  }

  private boolean isMultiple(TensorNode node) throws IOException {
    ErrorProfile profile = meter.profile(node);
    return Math.abs(profile.factor() - 1) > SHARE_OF_FACTOR * profile.error();
  }

  private static boolean isWrongGradient(TensorNode node) {
    return node.role == TensorRole.GRADIENT
        && node.judgement != null
        && node.judgement.isUnexplained();
  }

  private static Objection objectionTo(TensorNode node) {
    return Objection.fault(
        Objects.requireNonNull(node.judgement).reason(),
        node,
        "clipping passes its error on to the other gradients, as a factor");
  }
}
