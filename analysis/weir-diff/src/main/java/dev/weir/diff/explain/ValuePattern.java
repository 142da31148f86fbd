package dev.weir.diff.explain;

/**
 * A simple relation between a tensor's values in two runs.
 *
 * @param predicate what the actual run's tensor is or has, to follow its name in a sentence
 */
record ValuePattern(Kind kind, String predicate) {
  enum Kind {
    /** The same values are in other places. */
    REARRANGED,
    /** The values are multiplied by a constant. */
    SCALED,
    OTHER
  }

  String sentence(String tensor) {
    return "in the actual run, `" + tensor + "` " + predicate;
  }
}
