package dev.weir.diff.result;

import java.util.Locale;

/** What Weir inferred in order to pair two tensors. A pair by name needs none of these. */
public enum Inference {
  /** Its module, parameter or argument has another name in the actual run. */
  RENAMED,
  /** One run stores it transposed, or with its axes in another order, so one side is a view. */
  TRANSPOSED,
  /** One run used a KV cache, so the other side is a view of its last positions. */
  LAST_POSITIONS,
  /** It belongs to a call of its module that has another number in the actual run. */
  OTHER_CALL,
  /** The results of one operator, in a module call that ran the same operators in both runs. */
  SAME_OPERATOR,
  /** The results of like operators, in a module call whose operators differ between the runs. */
  ALIGNED_OPERATOR,
  /** The results of unlike operators that have the same use, as when one of them is fused. */
  REPLACED_OPERATOR,
  /** One file stores a query or key projection with the rows of each head in another order. */
  PERMUTED_ROWS,
  /** The shapes differ only in their axes of size 1. */
  RESHAPED;

  /** The name in reports, such as {@code last-positions}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
