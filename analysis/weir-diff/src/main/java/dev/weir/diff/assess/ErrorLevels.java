package dev.weir.diff.assess;

import dev.weir.diff.result.Assessment.Phase;

/** The largest errors and the coarsest format so far, for a tensor whose sources are not known. */
final class ErrorLevels {
  private double forward;
  private double backward;
  private FloatFormat format = FloatFormat.EXACT;

  /** Counts a tensor that later ones may have been computed from. */
  void add(Phase phase, double error, FloatFormat used) {
    if (phase == Phase.BACKWARD) {
      backward = Math.max(backward, error);
    } else {
      forward = Math.max(forward, error);
    }
    format = format.coarser(used);
  }

  /** The largest error that a tensor of this phase can have inherited. */
  double before(Phase phase) {
    return phase == Phase.FORWARD || phase == Phase.PARAMETERS
        ? forward
        : Math.max(forward, backward);
  }

  FloatFormat format() {
    return format;
  }
}
