package dev.weir.diff.join;

/** What became of one tensor of both runs. */
sealed interface JoinedPair {
  /**
   * A tensor that can be compared.
   *
   * @param byRows whether its pieces hold other rows of the batch
   */
  record Joined(TensorBlock expected, TensorBlock actual, boolean byRows) implements JoinedPair {}

  /** A tensor that is left out of both runs. */
  record LeftOut(OmissionReason why) implements JoinedPair {}
}
