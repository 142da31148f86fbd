package dev.weir.diff.assess;

/**
 * What a tensor's sources pass on to it.
 *
 * @param error the largest relative error among them
 * @param forwardError the error of the values that decide its discrete choices
 * @param drift how far the sources are from the expected ones by a constant factor alone
 * @param format the coarsest format whose rounding reaches it
 * @param rounding the relative error that its own computation adds
 */
record Inheritance(
    double error, double forwardError, double drift, RoundingFormat format, double rounding) {
  /** The error that a computation would have if it magnified none. */
  double plateau() {
    return error + rounding;
  }
}
