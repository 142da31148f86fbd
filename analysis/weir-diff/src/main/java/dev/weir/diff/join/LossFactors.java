package dev.weir.diff.join;

import java.util.List;

/**
 * What each run's losses and output gradients are multiplied by when they are joined.
 *
 * <p>The mean over a batch needs a division by the ranks and by the passes, and a program may do
 * either before backward or after it. That changes the gradients of the activations, and not those
 * that the optimizer sees. So any of these conventions is accepted here, and a division that is
 * really missing shows in the parameters' gradients.
 */
record LossFactors(double expected, double actual) {
  /** Pieces of unequal weight leave the ratio this far from that of a convention. */
  private static final double MAX_MISFIT = 1.3;

  /** A run's numbers of data-parallel ranks and of passes. */
  record Counts(int ranks, int passes) {
    /** The usual one comes first: the program divides by the passes, and DDP by the ranks. */
    List<Double> conventions() {
      return List.of(1.0 / ranks, 1.0, 1.0 / ranks / passes, 1.0 / passes);
    }
  }

  static LossFactors usual(Counts expected, Counts actual) {
    return new LossFactors(expected.conventions().getFirst(), actual.conventions().getFirst());
  }

  /**
   * The conventions that fit, or else the usual ones.
   *
   * @param ratio the size of the actual run's sum over its pieces, over that of the expected run's
   */
  static LossFactors fit(Counts expected, Counts actual, double ratio) {
    LossFactors best = usual(expected, actual);
    double least = Math.log(MAX_MISFIT);
    for (double one : expected.conventions()) {
      for (double other : actual.conventions()) {
        var factors = new LossFactors(one, other);
        // Many pairs have the same quotient, and the first of them stays.
        if (factors.misfit(ratio) < least - 1e-9) {
          least = factors.misfit(ratio);
          best = factors;
        }
      }
    }
    return best;
  }

  /** How far the scaled runs are from being equally large, as a logarithm. */
  double misfit(double ratio) {
    return Math.abs(Math.log(ratio * actual / expected));
  }
}
