package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Judges a computed tensor by how its error compares with that of its sources. Round-off keeps to a
 * plateau, and a fault is a jump. {@code docs/guides/round-off.md} states the rule.
 */
final class GrowthRule {
  /** A jump beyond this multiple of the limit is a fault. A reduced format leaves little room. */
  private static final double REDUCED_MARGIN = 2;

  private static final double FULL_MARGIN = 8;

  /** A float32 sum rounds once for each term. A 16-bit one is added up in float32. */
  private static final double FULL_ROUNDINGS = 8;

  /** How many roundings pile up in code that was not seen, such as a compiled model. */
  private static final double UNSEEN_ROUNDINGS = 3;

  /** A sketch can misjudge the error of a tensor, and that of its sources. */
  private static final double ESTIMATE_MARGIN = 1.5;

  /** The share of choices that may go the other way, for each unit of error in what decides. */
  private static final double FLIPS_PER_ERROR = 25;

  /** A jump to this error is worth a doubt, even where cancellation could explain it. */
  private static final double ALARMING = 0.1;

  /** Sources this far apart are noise, as a gradient that cancels is, and explain any error. */
  private static final double SATURATED = 0.7;

  /** An update's error lies along the activations, so it moves a product more than noise does. */
  private static final double ALIGNED_GAIN = 4;

  /** What the sources pass on to a tensor, and the format in which it was computed. */
  private record Inheritance(double error, double forwardError, double drift, FloatFormat format) {}

  private final ErrorMeter meter;
  private final RunSettings settings;
  private final ErrorLevels levels;
  private final Conditioning conditioning;
  private final BiasRule biases;

  GrowthRule(ErrorMeter meter, RunSettings settings, ErrorLevels levels) {
    this.meter = meter;
    this.settings = settings;
    this.levels = levels;
    conditioning = new Conditioning(meter);
    biases = new BiasRule(meter);
  }

  /** Judges a tensor whose sources have been judged. */
  Judgement judge(TensorNode node, List<TensorNode> sources) throws IOException {
    if (node.rows == null && meter.isEqual(node)) {
      return Judgement.explained(0, node.format().unitRoundoff());
    }
    ErrorProfile profile = meter.profile(node);
    Inheritance inherited = inherit(node, sources);
    node.upstreamFormat = inherited.format;
    if (node.isIntegral()) {
      return judgeChoices(node, profile, sources, inherited);
    }
    double rounding = rounding(node, profile, inherited.format);
    double limit = conditioning.magnification(node, sources) * (inherited.error + rounding);
    limit *= profile.estimated() ? ESTIMATE_MARGIN : 1;
    double error = profile.error();
    if (inherited.error > SATURATED && Double.isFinite(error)) {
      return Judgement.explained(error, limit);
    }
    if (Double.isInfinite(error)) {
      return Judgement.unexplained(error, limit, "only one run has a NaN or an infinity in it");
    }
    if (System.getenv("WEIR_ASSESS_DEBUG") != null)
      System.err.printf(
          "DEBUG\t%s\t%s\t%s\t%.3g\t%.3g\t%.3g\t%.3g\t%.3g\t%s\t%s\t%s%n",
          node.step(),
          node.name(),
          node.role,
          error,
          inherited.error,
          rounding,
          limit,
          profile.factor() - 1,
          inherited.format,
          node.derivation().complete(),
          node.derivation().operators());
    if (error <= limit) {
      Judgement systematic = judgeSystematic(node, profile, inherited, rounding);
      if (systematic != null) {
        return systematic;
      }
      double plain = Conditioning.SENSITIVE_GAIN * (inherited.error + rounding);
      return node.phase == Phase.FORWARD
              && profile.length() >= Conditioning.FEW_ELEMENTS
              && error > Math.max(ALARMING, 2 * plain)
              && error
                  > conditioning.observedMagnification(node, sources) * (inherited.error + rounding)
          ? Judgement.doubtful(
              error,
              plain,
              describeJump(profile, inherited, plain)
                  + " unless the computation is as ill-conditioned as its values allow")
          : Judgement.explained(error, limit);
    }
    double observed =
        conditioning.observedMagnification(node, sources) * (inherited.error + rounding);
    if (error <= observed) {
      return Judgement.explained(error, observed);
    }
    double withFlips = limitWithFlips(node, profile, sources, inherited, limit);
    if (error <= withFlips) {
      return Judgement.explained(error, withFlips);
    }
    boolean roomy = inherited.error + rounding < FloatFormat.FLOAT16.unitRoundoff() / 4;
    double margin = roomy ? FULL_MARGIN : REDUCED_MARGIN;
    if (profile.isScaled() && !profile.estimated() && node.role != TensorRole.GRADIENT) {
      margin = 1;
    }
    String reason = describeJump(profile, inherited, withFlips);
    return error > margin * withFlips
        ? Judgement.unexplained(error, withFlips, reason)
        : Judgement.doubtful(error, withFlips, reason);
  }

  /** The error that a tensor which cannot be measured is taken to pass on. */
  double inheritedError(TensorNode node, List<TensorNode> sources) throws IOException {
    return inherit(node, sources).error;
  }

  /**
   * The error that a source brings to a tensor. A bias that starts at zero can be wholly wrong
   * after one update, and still be tiny beside what it is added to.
   */
  double contribution(TensorNode source, double rms) throws IOException {
    if (source.isIntegral() || source.error() == 0) {
      return 0;
    }
    ErrorProfile profile = meter.profile(source);
    if (!source.isModelState()) {
      return Math.max(source.error(), profile.typicalError());
    }
    if (source.shape().size() <= 1) {
      return source.error() * profile.rms() / Math.max(profile.rms(), rms);
    }
    boolean trained =
        source.derivation().sources().stream().anyMatch(each -> each.role == TensorRole.UPDATED);
    return (trained ? ALIGNED_GAIN : 1) * source.error();
  }

  private Inheritance inherit(TensorNode node, List<TensorNode> sources) throws IOException {
    Derivation derivation = node.derivation();
    double rms = node.phase == Phase.FORWARD && node.isComparable() ? meter.profile(node).rms() : 1;
    double error = 0;
    double forwardError = 0;
    double drift = 0;
    FloatFormat format = node.format();
    for (TensorNode source : sources) {
      double brought = contribution(source, rms);
      error = Math.max(error, brought);
      forwardError = Math.max(forwardError, source.phase == Phase.BACKWARD ? 0 : brought);
      if (brought > 0 && (source.isComparable() || source.rows != null)) {
        drift += Math.min(brought, Math.abs(meter.profile(source).factor() - 1));
      }
      format = format.coarser(source.format()).coarser(source.upstreamFormat);
    }
    if (!derivation.complete()) {
      error = Math.max(error, levels.before(node.phase));
      forwardError = Math.max(forwardError, levels.before(Phase.FORWARD));
      drift = Math.max(drift, error);
      format = format.coarser(levels.format());
    }
    if (!derivation.traced()) {
      format = format.coarser(settings.allowedFormat(node));
    }
    format = format.coarser(sharedFormat(node, format));
    // What decides a choice may have been computed, and rounded, since the sources.
    boolean roundsAlike =
        !node.hasOtherCode()
            && node.derivations.values().stream().map(Derivation::format).distinct().count() == 1;
    forwardError +=
        roundsAlike && derivation.traced() && forwardError == 0 ? 0 : format.unitRoundoff() / 2;
    return new Inheritance(error, forwardError, drift, format);
  }

  /**
   * The format that the operators computed in. If one run alone goes through a coarser format, and
   * neither a setting nor a tensor's type shows it, then that run loses precision by mistake.
   */
  private FloatFormat sharedFormat(TensorNode node, FloatFormat visible) {
    FloatFormat used = node.derivation().format();
    boolean inBoth = node.derivations.values().stream().allMatch(each -> each.format().isReduced());
    boolean declared = visible.isReduced() || settings.allowedFormat(node).isReduced();
    return !used.isReduced() || inBoth || declared || used == FloatFormat.TFLOAT32
        ? used
        : FloatFormat.FLOAT32;
  }

  /** The relative error that the computation's own roundings add, with underflow. */
  private double rounding(TensorNode node, ErrorProfile profile, FloatFormat format) {
    double roundings = format.isReduced() ? 1 : FULL_ROUNDINGS;
    roundings *= node.derivation().traced() ? 1 : UNSEEN_ROUNDINGS;
    double scale = Math.max(meter.scaleOf(node, Side.EXPECTED), meter.scaleOf(node, Side.ACTUAL));
    double underflow = profile.rms() == 0 ? 0 : format.ulp(0) / (scale * profile.rms());
    return roundings * format.unitRoundoff() + underflow;
  }

  /** Finds an error that is small enough for round-off, and too regular for it. */
  private @Nullable Judgement judgeSystematic(
      TensorNode node, ErrorProfile profile, Inheritance inherited, double rounding)
      throws IOException {
    double maxDrift = 2 * (inherited.drift + rounding) + inherited.error / 2;
    if (profile.isScaled()
        && !profile.estimated()
        && Math.abs(profile.factor() - 1) > maxDrift
        && node.derivation().traced()
        && node.role != TensorRole.GRADIENT) {
      return Judgement.unexplained(
          profile.error(), maxDrift, describeJump(profile, inherited, maxDrift));
    }
    double maxBias =
        inherited.format.unitRoundoff() / 2
            + 2 * inherited.drift
            + inherited.error * inherited.error;
    return inherited.format.isReduced() ? biases.judge(node, maxBias) : null;
  }

  /**
   * The limit where the smallest error can change a discrete choice, such as a token's expert or
   * the side of a ReLU. Then a few elements are wholly different, and the rest keep to the limit.
   */
  private double limitWithFlips(
      TensorNode node,
      ErrorProfile profile,
      List<TensorNode> sources,
      Inheritance inherited,
      double limit)
      throws IOException {
    Derivation derivation = node.derivation();
    double rerouted = reroutedShare(node, sources, inherited);
    boolean kinked =
        (derivation.hasSteps()
                || (node.phase == Phase.BACKWARD
                    && (derivation.has(OperatorKind.KINK) || !derivation.traced())))
            && inherited.forwardError > 0;
    if (rerouted == 0 && !kinked) {
      return limit;
    }
    double share = Math.max(rerouted, kinked ? 4 * inherited.forwardError : 0);
    double expected = limit + Math.sqrt(share);
    boolean summed = node.role == TensorRole.GRADIENT;
    if (profile.estimated() || summed) {
      return expected
          + (rerouted > 0 ? 4 : 1) * Math.sqrt(share)
          + (kinked ? Math.sqrt(1.0 / (double) node.length()) : 0);
    }
    if (ErrorShape.trimmedError(meter.sample(node), 2 * share + (kinked ? 0.05 : 0)) <= limit) {
      return Math.max(expected, profile.error());
    }
    return kinked && !profile.isScaled() ? expected : limit;
  }

  /** The share of the rows for which a choice went the other way, or may have done. */
  private double reroutedShare(TensorNode node, List<TensorNode> sources, Inheritance inherited)
      throws IOException {
    double seen = 0;
    boolean measured = false;
    for (TensorNode source : sources) {
      if (source.routed) {
        measured |= source.rows != null || source.hasElements();
        seen =
            Math.max(
                seen,
                source.rows == null
                    ? (source.hasEqualShapes() ? 0 : 0.1)
                    : source.rows.unmatchedShare());
      } else if (source.isIntegral() && source.error() > 0) {
        measured = true;
        seen = Math.max(seen, 2 * source.error());
      }
    }
    if (node.rows != null && node.routed) {
      return 0;
    }
    if (measured || !node.derivation().routes()) {
      return seen;
    }
    return plausibleFlips(node, inherited);
  }

  /** The largest share of a tensor's rows that near ties explain. */
  double plausibleFlips(TensorNode node, List<TensorNode> sources) throws IOException {
    return plausibleFlips(node, inherit(node, sources));
  }

  private static double plausibleFlips(TensorNode node, Inheritance inherited) {
    if (inherited.forwardError == 0) {
      return 0;
    }
    List<Long> shape = node.shape();
    double rows =
        shape.size() < 2
            ? (double) node.length()
            : (double) node.length() / (double) Math.max(1, shape.getLast());
    double flips = Math.max(1, rows) * FLIPS_PER_ERROR * inherited.forwardError;
    return Math.min(1, (flips + 3 * Math.sqrt(flips) + (flips > 1e-3 ? 1 : 0)) / Math.max(1, rows));
  }

  /** Integers are not rounded, but they may be choices that rounded values decided. */
  private Judgement judgeChoices(
      TensorNode node, ErrorProfile profile, List<TensorNode> sources, Inheritance inherited)
      throws IOException {
    Derivation derivation = node.derivation();
    boolean chosen =
        derivation.has(OperatorKind.CHOICE) || derivation.hasSteps() || !derivation.traced();
    boolean fromChoice = sources.stream().anyMatch(each -> each.isIntegral() && each.error() > 0);
    double limit = fromChoice ? 1 : chosen ? plausibleFlips(node, inherited) : 0;
    double changed = Math.max(profile.changedShare(), 1.0 / (double) Math.max(1, node.length()));
    if (profile.estimated() && limit > 0) {
      return Judgement.explained(limit, limit);
    }
    return changed <= limit
        ? Judgement.explained(changed, limit)
        : Judgement.unexplained(
            changed, limit, "it holds other integers, which no rounding explains");
  }

  private static String describeJump(ErrorProfile profile, Inheritance inherited, double limit) {
    String jump =
        inherited.error == 0
            ? "its relative error is %s, with none in what it was computed from"
                .formatted(figure(profile.error()))
            : "the relative error jumps here from %s to %s"
                .formatted(figure(inherited.error), figure(profile.error()));
    boolean fromUpstream = inherited.error > FULL_ROUNDINGS * inherited.format.unitRoundoff();
    return "%s, and round-off%s explains up to %s"
        .formatted(jump, fromUpstream ? "" : " in " + inherited.format, figure(limit));
  }
}
