package dev.weir.diff.assess;

import dev.weir.diff.numerics.PairSample;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.List;

/**
 * Allows for discrete choices that the smallest error can flip, such as a token's expert or the
 * side of a ReLU. Then a few elements are wholly different, and the rest keep to their limit.
 */
record FlipRule(ErrorMeter meter) {
  /** The share of a router's choices that may flip, for each unit of error in its scores. */
  private static final double REROUTES_PER_ERROR = 25;

  /** The same for elements that are compared with a threshold. */
  private static final double CROSSINGS_PER_ERROR = 4;

  /** One flipped element spreads to its row, or its neighbours, in the next operator. */
  private static final double SPREAD_SHARE = 0.05;

  /** A flip that is less likely than this is not believed. */
  private static final double MIN_EXPECTED_FLIPS = 1e-3;

  /** What an expert is taken to have lost, if its rows could not be paired. */
  private static final double UNPAIRED_SHARE = 0.1;

  /** A flipped element may be this many times as large as a typical one. */
  private static final double FLIP_WEIGHT = 16;

  /** One token can outweigh many others in a gradient. */
  private static final double TOKEN_WEIGHT = 5;

  /** Judges integers, which are not rounded, but may be choices that rounded values decided. */
  Judgement judgeIntegers(TensorNode node, Inheritance inherited) throws IOException {
    Derivation derivation = node.derivation();
    ErrorProfile profile = meter.profile(node);
    double limit = 0;
    if (derivation.sources().stream().anyMatch(each -> each.isIntegral() && each.error() > 0)) {
      limit = 1;
    } else if (derivation.has(OperatorKind.CHOICE)
        || derivation.hasSteps()
        || !derivation.traced()) {
      limit = plausibleShare(node, inherited);
    }
    if (profile.estimated() && limit > 0) {
      return Judgement.explained(limit, limit);
    }
    double changed = Math.max(profile.changedShare(), 1.0 / (double) Math.max(1, node.length()));
    return changed <= limit
        ? Judgement.explained(changed, limit)
        : Judgement.unexplained(
            changed, limit, "it holds other integers, which no rounding explains");
  }

  /** Widens the limit of a tensor's error by what flipped choices explain. */
  double widen(double limit, TensorNode node, Inheritance inherited) throws IOException {
    double rerouted = reroutedShare(node, inherited);
    double crossed = hasThresholds(node) ? CROSSINGS_PER_ERROR * inherited.forwardError() : 0;
    double share = Math.max(rerouted, crossed);
    if (share == 0) {
      return limit;
    }
    ErrorProfile profile = meter.profile(node);
    if (profile.estimated() || node.role == TensorRole.GRADIENT) {
      // Statistics, and a sum over the batch, do not show which elements flipped.
      double ofOne = crossed > 0 ? Math.sqrt(1.0 / (double) node.length()) : 0;
      return limit + (rerouted > 0 ? TOKEN_WEIGHT : 2) * Math.sqrt(share) + ofOne;
    }
    double widened = limit + Math.sqrt(share);
    double setAside = 2 * share + (crossed > 0 ? SPREAD_SHARE : 0);
    PairSample sample = meter.sample(node);
    // A sample that missed the error says nothing about its pattern, unless it is a single flip's.
    boolean seen =
        sample.whole()
            || 4 * ErrorProfile.of(sample, sample.length()).error() >= profile.error()
            || profile.error() <= widened + FLIP_WEIGHT / Math.sqrt((double) node.length());
    if (seen && ErrorShape.trimmedError(sample, setAside) <= limit) {
      return Math.max(widened, profile.error());
    }
    return (crossed > 0 || node.phase == Phase.BACKWARD) && !profile.isScaled() ? widened : limit;
  }

  private static boolean hasThresholds(TensorNode node) {
    Derivation derivation = node.derivation();
    boolean mayHaveKinks = derivation.has(OperatorKind.KINK) || !derivation.traced();
    return derivation.hasSteps() || (node.phase == Phase.BACKWARD && mayHaveKinks);
  }

  /** The share of the rows that a near tie sent elsewhere: as measured, if that is plausible. */
  private static double reroutedShare(TensorNode node, Inheritance inherited) {
    if (node.rows != null && node.routed) {
      return 0;
    }
    double seen = 0;
    boolean measured = false;
    for (TensorNode source : node.derivation().sources()) {
      if (source.rows != null && source.routed) {
        measured = true;
        seen = Math.max(seen, source.rows.unmatchedShare());
      } else if (source.routed) {
        measured |= source.hasElements();
        seen = Math.max(seen, source.hasEqualShapes() ? 0 : UNPAIRED_SHARE);
      } else if (source.isIntegral() && source.error() > 0) {
        measured = true;
        seen = Math.max(seen, 2 * source.error());
      }
    }
    if (!node.derivation().routes() || node.phase == Phase.BACKWARD) {
      return measured || !node.derivation().routes() ? seen : plausibleShare(node, inherited);
    }
    double plausible = plausibleShare(node, inherited);
    return measured ? Math.min(seen, 2 * plausible) : plausible;
  }

  /** The largest share of a tensor's rows that near ties explain, taking flips as rare events. */
  private static double plausibleShare(TensorNode node, Inheritance inherited) {
    List<Long> shape = node.shape();
    long width = shape.size() < 2 ? 1 : Math.max(1, shape.getLast());
    double rows = Math.max(1, (double) node.length() / (double) width);
    double flips = rows * REROUTES_PER_ERROR * inherited.forwardError();
    return Math.min(
        1, (flips + 3 * Math.sqrt(flips) + (flips > MIN_EXPECTED_FLIPS ? 1 : 0)) / rows);
  }
}
