package dev.weir.diff.join;

/** Why a tensor's pieces are not joined. */
enum OmissionReason {
  IRREGULAR("the pieces of the batch do not all compute them equally often"),
  SIZES(
      "the sizes of their pieces do not add up to those of one batch, as with an expert's rows or"
          + " with padding to different lengths"),
  ROUTED("each piece of the batch sorts their rows by itself, as by expert"),
  RELATIVE(
      "each piece of the batch counts them from its own start, as it does offsets and indices"),
  ORDER("Weir cannot tell from the step's inputs which rows each piece holds"),
  PER_PIECE("each piece of the batch has a value of its own, such as its mean loss"),
  STATISTICS("the dump has only the statistics of their pieces"),
  SHARDS("their parts on the ranks do not fit together"),
  UNNAMED("the other run has no tensor of the same name to show how their pieces are joined"),
  EVALUATION("they belong to a forward pass that computes no gradient, in a step that trains"),
  OPERATOR("only the operators of the model's forward pass are joined");

  /** A clause that follows "since". */
  final String reason;

  OmissionReason(String reason) {
    this.reason = reason;
  }
}
