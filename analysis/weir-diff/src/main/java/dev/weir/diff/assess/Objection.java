package dev.weir.diff.assess;

import dev.weir.diff.result.Assessment.Conclusion;
import java.util.Comparator;
import org.jspecify.annotations.Nullable;

/**
 * A reason why two runs do not merely differ by round-off.
 *
 * @param node where it shows, if at any one tensor
 * @param explanation what is wrong with that tensor
 */
record Objection(
    Conclusion conclusion,
    String summary,
    @Nullable TensorNode node,
    String explanation,
    @Nullable String advice) {
  /** Faults before doubts, and then in execution order. */
  static final Comparator<Objection> GRAVEST_FIRST =
      Comparator.comparing(Objection::conclusion)
          .reversed()
          .thenComparing(Objection::isOfMissingTensor)
          .thenComparingInt(each -> each.node == null ? Integer.MAX_VALUE : each.node.index);

  /** A parameter that one run does not train is a cause. Any other unpaired tensor gives way. */
  private boolean isOfMissingTensor() {
    return node != null && !node.difference.isPaired() && node.step() == null;
  }

  static Objection fault(String summary, TensorNode node, String explanation) {
    return new Objection(Conclusion.FAULT, summary, node, explanation, null);
  }

  static Objection unsure(String summary, String advice) {
    return new Objection(Conclusion.UNSURE, summary, null, "", advice);
  }
}
