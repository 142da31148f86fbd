package dev.weir.diff.assess;

import dev.weir.diff.result.Assessment.Conclusion;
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
  static Objection fault(String summary, TensorNode node, String explanation) {
    return new Objection(Conclusion.FAULT, summary, node, explanation, null);
  }

  static Objection unsure(String summary, String advice) {
    return new Objection(Conclusion.UNSURE, summary, null, "", advice);
  }
}
