package dev.weir.diff.assess;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;

/**
 * Works out what error a tensor inherits. Where its sources are not all known, it may have been
 * computed from any tensor before it, so this also keeps the largest errors so far.
 */
final class ErrorPropagation {
  /** A float32 sum rounds once for each term. A 16-bit one is added up in float32. */
  private static final double FULL_ROUNDINGS = 8;

  /** How many times more roundings pile up in code that was not seen. */
  private static final double UNSEEN_ROUNDINGS = 3;

  /** The same for a 16-bit type, over what may be a whole model. */
  private static final double DISTANT_ROUNDINGS = 6;

  /** The same for a full type's gradient, whose terms may cancel in any layer that was left out. */
  private static final double SKIPPED_ROUNDINGS = 100;

  /** Each rank rounds its part of a sum before the parts are added. */
  private static final double REDUCTION_ROUNDINGS = 2;

  /** The errors of this many partial sums come to about one rounding of their total. */
  private static final double ADDENDS_PER_ROUNDING = 2;

  /** An update's error lies along the activations, so it moves a product more than noise does. */
  private static final double ALIGNED_GAIN = 4;

  /** A gradient this much smaller than another may still matter as much, after its own weights. */
  private static final double MAX_TERM_RATIO = 100;

  private final ErrorMeter meter;
  private final RunSettings settings;
  private double forwardLevel;
  private double backwardLevel;
  private RoundingFormat coarsest = RoundingFormat.EXACT;

  ErrorPropagation(ErrorMeter meter, RunSettings settings) {
    this.meter = meter;
    this.settings = settings;
  }

  /** Notes a tensor that has been judged. */
  void add(TensorNode node) throws IOException {
    if (node.error() == 0 || !Double.isFinite(node.error())) {
      return;
    }
    if (node.isModelState() || node.role == TensorRole.UPDATED) {
      node.upstreamFormat = node.format().coarser(coarsest);
    }
    if (node.phase == Phase.BACKWARD && node.role != TensorRole.GRADIENT) {
      boolean vanished =
          node.format().underflowError(meter.profile(node).rms())
              > 2 * node.format().unitRoundoff();
      backwardLevel = Math.max(backwardLevel, vanished ? 0 : contribution(node, 1));
    } else if (node.isModelState() || (node.phase == Phase.FORWARD && node.length() > 1)) {
      forwardLevel = Math.max(forwardLevel, contribution(node, 1));
    }
    coarsest = coarsest.coarser(node.upstreamFormat);
  }

  /** The largest error so far that a tensor of this phase can have inherited. */
  double levelBefore(Phase phase) {
    return switch (phase) {
      case PARAMETERS, FORWARD -> forwardLevel;
      case BACKWARD, UPDATE -> Math.max(forwardLevel, backwardLevel);
    };
  }

  /** What reaches a tensor whose sources have been judged. */
  Inheritance inheritanceOf(TensorNode node) throws IOException {
    Derivation derivation = node.derivation();
    double rms = meter.profile(node).rms();
    double error = 0;
    double forwardError = 0;
    double drift = 0;
    RoundingFormat visible = node.format().coarser(settings.reductionFormat(node));
    double largestGradient = largestGradient(derivation);
    for (TensorNode source : derivation.sources()) {
      double brought = contribution(source, node.phase == Phase.FORWARD ? rms : 1);
      if (source.phase == Phase.BACKWARD && brought > 0 && largestGradient > 0) {
        brought *= Math.min(1, MAX_TERM_RATIO * meter.profile(source).rms() / largestGradient);
      }
      error = Math.max(error, brought);
      forwardError = Math.max(forwardError, source.phase == Phase.BACKWARD ? 0 : brought);
      drift += brought == 0 ? 0 : Math.min(brought, Math.abs(meter.profile(source).factor() - 1));
      visible = visible.coarser(source.format()).coarser(source.upstreamFormat);
    }
    if (!derivation.complete()) {
      error = Math.max(error, levelBefore(node.phase));
      forwardError = Math.max(forwardError, forwardLevel);
      drift = Math.max(drift, error);
      visible = visible.coarser(coarsest);
    }
    RoundingFormat format = formatOf(node, visible);
    // What decides a choice may have been computed, and rounded, since the sources.
    if (forwardError > 0 || !node.isComputedAlike()) {
      forwardError += format.unitRoundoff() / 2;
    }
    return new Inheritance(error, forwardError, drift, format, rounding(node, format, rms));
  }

  /** Gradients are added up, so one that has all but vanished brings none of its own error. */
  private double largestGradient(Derivation derivation) throws IOException {
    double largest = 0;
    for (TensorNode source : derivation.sources()) {
      if (source.phase == Phase.BACKWARD) {
        largest = Math.max(largest, meter.profile(source).rms());
      }
    }
    return largest;
  }

  /**
   * The error that a source brings to a tensor of the given size. A bias that starts at zero can be
   * wholly wrong after one update, and still be tiny beside what it is added to.
   */
  private double contribution(TensorNode source, double rms) throws IOException {
    if (source.isIntegral() || !(source.error() > 0)) {
      return 0;
    }
    ErrorProfile profile = meter.profile(source);
    if (!source.isModelState()) {
      return Math.max(source.error(), profile.typicalError());
    }
    if (source.shape().size() <= 1) {
      return profile.rms() < rms ? source.error() * profile.rms() / rms : source.error();
    }
    boolean trained =
        source.derivation().sources().stream().anyMatch(each -> each.role == TensorRole.UPDATED);
    return (trained ? ALIGNED_GAIN : 1) * source.error();
  }

  /**
   * Adds the format that the operators computed in. If one run alone goes through a 16-bit type,
   * and neither a setting nor a tensor's type shows it, then that run loses precision by mistake.
   */
  private RoundingFormat formatOf(TensorNode node, RoundingFormat visible) {
    RoundingFormat used = node.derivation().format();
    RoundingFormat allowed = settings.allowedFormat(node);
    boolean intended =
        used.compareTo(RoundingFormat.TFLOAT32) <= 0
            || visible.isReduced()
            || allowed.isReduced()
            || node.derivations.values().stream().allMatch(each -> each.format().isReduced());
    return visible
        .coarser(intended ? used : RoundingFormat.FLOAT32)
        .coarser(
            node.derivation().traced() && !node.derivation().distant()
                ? RoundingFormat.EXACT
                : allowed);
  }

  private double rounding(TensorNode node, RoundingFormat format, double rms) {
    double roundings = format.isReduced() ? 1 : FULL_ROUNDINGS;
    if (node.derivation().distant() && format.isReduced()) {
      roundings *= DISTANT_ROUNDINGS;
    } else if (node.derivation().distant()
        && node.derivation().skipsPieces()
        && node.phase == Phase.BACKWARD) {
      roundings *= SKIPPED_ROUNDINGS;
    } else if (node.derivation().distant()
        || !node.derivation().traced()
        || node.derivation().skipsPieces()) {
      roundings *= UNSEEN_ROUNDINGS;
    } else if (node.derivation().spansRanks()) {
      roundings *= REDUCTION_ROUNDINGS;
    }
    roundings *= Math.max(1, Math.sqrt(settings.addendsOf(node) / ADDENDS_PER_ROUNDING));
    double scale = Math.max(meter.scaleOf(node, Side.EXPECTED), meter.scaleOf(node, Side.ACTUAL));
    return roundings * format.unitRoundoff() + format.underflowError(scale * rms);
  }
}
