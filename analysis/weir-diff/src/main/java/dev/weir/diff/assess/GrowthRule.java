package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Judges a computed tensor by how its error compares with that of its sources. Round-off keeps to a
 * plateau, and a fault is a jump. {@code docs/guides/round-off.md} states the rule.
 */
final class GrowthRule {
  /** A plateau above this is that of a 16-bit type, which leaves little room to see a fault. */
  private static final double HIGH_PLATEAU = RoundingFormat.FLOAT16.unitRoundoff() / 4;

  /** An error beyond this multiple of its limit is a fault, on a high and on a low plateau. */
  private static final double NARROW_MARGIN = 2;

  private static final double WIDE_MARGIN = 8;

  /** A sketch can misjudge the error of a tensor, and that of its sources. */
  private static final double ESTIMATE_GAIN = 1.5;

  /** A jump to this error is worth a doubt, even where cancellation could explain it. */
  private static final double ALARMING = 0.1;

  /** Sources this far apart are noise, as a gradient that cancels is, and explain any error. */
  private static final double SATURATED = 0.7;

  private final ErrorMeter meter;
  private final ErrorPropagation propagation;
  private final Conditioning conditioning;
  private final FlipRule flips;
  private final BiasRule biases;
  private @Nullable TensorNode latestLoss;

  GrowthRule(ErrorMeter meter, ErrorPropagation propagation) {
    this.meter = meter;
    this.propagation = propagation;
    conditioning = new Conditioning(meter);
    flips = new FlipRule(meter);
    biases = new BiasRule(meter);
  }

  /** Judges a tensor, or its paired rows, once its sources have been judged. */
  Judgement judge(TensorNode node) throws IOException {
    if (node.role == TensorRole.LOSS) {
      latestLoss = node;
    }
    if (node.rows == null && meter.isEqual(node)) {
      return Judgement.explained(0, node.format().unitRoundoff());
    }
    Inheritance inherited = propagation.inheritanceOf(node);
    node.upstreamFormat = inherited.format();
    if (node.isIntegral()) {
      return flips.judgeIntegers(node, inherited);
    }
    ErrorProfile profile = meter.profile(node);
    double error = profile.error();
    double limit =
        conditioning.magnification(node)
                * inherited.plateau()
                * (profile.estimated() ? ESTIMATE_GAIN : 1)
            + conditioning.lossRounding(node, latestLoss);
    if (Double.isInfinite(error)) {
      return Judgement.unexplained(error, limit, "only one run has a NaN or an infinity in it");
    }
    if (!Double.isFinite(error + limit) && Double.isFinite(inherited.error())) {
      return Judgement.doubtful(error, limit, "its values are too large or too small to be judged");
    }
    if (inherited.error() > SATURATED) {
      return Judgement.explained(error, limit);
    }
    if (error > limit) {
      return judgeJump(node, profile, inherited, limit);
    }
    Judgement irregular = judgeIrregularity(node, profile, inherited);
    return irregular == null ? Judgement.explained(error, limit) : irregular;
  }

  /** Judges an error beyond its estimated limit, with the costlier evidence of its own pattern. */
  private Judgement judgeJump(
      TensorNode node, ErrorProfile profile, Inheritance inherited, double estimated)
      throws IOException {
    double error = profile.error();
    double limit =
        Math.max(estimated, conditioning.observedMagnification(node) * inherited.plateau());
    if (error > limit) {
      limit = flips.widen(limit, node, inherited);
    }
    if (error <= limit) {
      return Judgement.explained(error, limit);
    }
    double margin = inherited.plateau() < HIGH_PLATEAU ? WIDE_MARGIN : NARROW_MARGIN;
    if (node.derivation().distant()) {
      margin = Math.max(margin, 2 * NARROW_MARGIN);
    } else if (hasWrongFactor(node, profile)) {
      margin = 1;
    }
    margin *= conditioning.hiddenMagnification(node);
    String reason = describeJump(profile, inherited, limit);
    return error > margin * limit
        ? Judgement.unexplained(error, limit, reason)
        : Judgement.doubtful(error, limit, reason);
  }

  /** Finds an error that is within its limit, and still does not look like round-off. */
  private @Nullable Judgement judgeIrregularity(
      TensorNode node, ErrorProfile profile, Inheritance inherited) throws IOException {
    double error = profile.error();
    double ofLoss = conditioning.lossRounding(node, latestLoss);
    double maxDrift =
        (2 * (inherited.drift() + inherited.rounding()) + inherited.error() / 2)
                * conditioning.hiddenMagnification(node)
            + ofLoss;
    if (node.derivation().traced()
        && hasWrongFactor(node, profile)
        && Math.abs(profile.factor() - 1) > maxDrift) {
      return Judgement.unexplained(error, maxDrift, describeJump(profile, inherited, maxDrift));
    }
    double plain = Conditioning.SENSITIVE_GAIN * inherited.plateau();
    if ((node.phase == Phase.FORWARD || ofLoss > ALARMING)
        && profile.length() >= Conditioning.FEW_ELEMENTS
        && error > Math.max(ALARMING, NARROW_MARGIN * plain)
        && error > conditioning.observedMagnification(node) * inherited.plateau()) {
      return Judgement.doubtful(
          error, plain, describeJump(profile, inherited, plain) + ", or more if its terms cancel");
    }
    double maxBias =
        inherited.format().unitRoundoff() / 2
            + 2 * inherited.drift()
            + inherited.error() * inherited.error();
    return inherited.format().isReduced() ? biases.judge(node, maxBias) : null;
  }

  /** A parameter's gradient may have low rank, so that even noise can lie along it. */
  private static boolean hasWrongFactor(TensorNode node, ErrorProfile profile) {
    return profile.isScaled() && !profile.estimated() && node.role != TensorRole.GRADIENT;
  }

  private static String describeJump(ErrorProfile profile, Inheritance inherited, double limit) {
    return "the relative error jumps from %s to %s, where round-off in %s explains up to %s"
        .formatted(
            figure(inherited.error()), figure(profile.error()), inherited.format(), figure(limit));
  }
}
