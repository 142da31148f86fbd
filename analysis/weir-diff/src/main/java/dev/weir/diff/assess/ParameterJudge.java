package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;

import dev.weir.diff.assess.ParameterHistory.Parameter;
import dev.weir.diff.numerics.PairSample;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Judges parameters and buffers: as a step finds them, and as its optimizer leaves them. */
final class ParameterJudge {
  /** The roundings of a running statistic's or a parameter's own arithmetic. */
  private static final double ROUNDINGS = 8;

  /** How much a running statistic, or clipping, can magnify the errors that it is computed from. */
  private static final double GAIN = 4;

  /** An error of an update that no state which was not dumped is taken to explain. */
  private static final double PLAINLY_WRONG = 0.1;

  private static final double WHOLLY_WRONG = 0.8;

  /** A running mean smaller than this is taken to be of activations that cancel. */
  private static final double MIN_STATISTIC = 0.1;

  private final ErrorMeter meter;
  private final RunSettings settings;
  private final ErrorPropagation propagation;
  private final int firstStep;
  private final ParameterHistory expectedHistory = new ParameterHistory(Side.EXPECTED);
  private final ParameterHistory actualHistory = new ParameterHistory(Side.ACTUAL);
  private final UpdateRule updates;
  private final StoredValueRule storedValues;

  /** The norms of all the latest gradients and of their errors. Clipping divides by the former. */
  private double gradientNorm;

  private double gradientErrorNorm;

  /** The largest error of an update that round-off has explained so far. */
  private double updateLevel;

  ParameterJudge(
      ErrorMeter meter,
      RunSettings settings,
      ErrorPropagation propagation,
      StoredValueRule storedValues,
      UpdateRule updates,
      int firstStep) {
    this.meter = meter;
    this.settings = settings;
    this.propagation = propagation;
    this.storedValues = storedValues;
    this.firstStep = firstStep;
    this.updates = updates;
  }

  /** Notes any tensor, after it has been judged if it is to be. */
  void add(TensorNode node) throws IOException {
    expectedHistory.add(node);
    actualHistory.add(node);
    if (node.role == TensorRole.LOSS) {
      gradientNorm = 0;
      gradientErrorNorm = 0;
    } else if (node.role == TensorRole.GRADIENT && node.error() > 0 && node.step() != null) {
      double norm = meter.profile(node).norm();
      gradientNorm = Math.hypot(gradientNorm, norm);
      gradientErrorNorm = Math.hypot(gradientErrorNorm, node.error() * norm);
    }
  }

  /** Judges the value with which a step starts. */
  Judgement judgeValue(TensorNode node) throws IOException {
    if (meter.isEqual(node)) {
      return Judgement.explained(0, node.format().unitRoundoff());
    }
    TensorNode previous = expectedHistory.previousValue(node);
    if (previous == null || previous.isIncomplete()) {
      boolean initial =
          Objects.equals(node.step(), firstStep) && expectedHistory.of(node).value == null;
      return initial ? storedValues.judgeInitial(node) : judgeAfterUnseenSteps(node);
    }
    Judgement byHand = judgeHandWrittenUpdate(node, previous);
    if (byHand != null && byHand.isUnexplained()) {
      return byHand;
    }
    ErrorProfile profile = meter.profile(node);
    double carried = meter.profile(previous).error();
    double limit = 2 * carried + ROUNDINGS * node.format().unitRoundoff();
    if (previous.role != TensorRole.UPDATED) {
      limit +=
          GAIN
              * propagation.levelBefore(Phase.FORWARD)
              * Math.max(1, MIN_STATISTIC / profile.rms());
    }
    return profile.error() <= limit
        ? Objects.requireNonNullElse(byHand, Judgement.explained(profile.error(), limit))
        : Judgement.unexplained(
            profile.error(),
            limit,
            "its relative error grew from %s to %s between the steps, and not in an optimizer's step"
                .formatted(figure(carried), figure(profile.error())));
  }

  /** Judges the value that an optimizer has left. */
  Judgement judgeUpdate(TensorNode node) throws IOException {
    Parameter expected = expectedHistory.of(node);
    Parameter actual = actualHistory.of(node);
    if (!isUpdateOfBoth(node) || !Objects.requireNonNull(expected.value).isInStepOf(node)) {
      return judgeAfterUnseenSteps(node);
    }
    Judgement applied = judgeAppliedGradient(node, expected, actual);
    if (applied != null) {
      return applied;
    }
    Judgement update = updates.judge(node, expected, actual, propagation);
    updateLevel = Math.max(updateLevel, update.isExplained() ? update.error() : 0);
    if (!update.isUnexplained()
        && update.error() > 0
        && settings.changesUpdateOf(node, expected.name)) {
      return Judgement.unexplained(
          update.error(),
          update.limit(),
          "its update has a relative error of only %s, but the optimizer is set up to compute another"
              .formatted(figure(update.error())));
    }
    return update;
  }

  /**
   * Objects to an update that the program made itself. Its state is not known and could explain a
   * small error, so that is only a doubt, unless it is a constant factor.
   */
  private @Nullable Judgement judgeHandWrittenUpdate(TensorNode node, TensorNode previous)
      throws IOException {
    Parameter expected = expectedHistory.of(node);
    if (previous.role != TensorRole.PARAMETER || !isUpdateOfBoth(node)) {
      return null;
    }
    Judgement update = updates.judge(node, expected, actualHistory.of(node), propagation);
    if (!update.isUnexplained()) {
      updateLevel = Math.max(updateLevel, expected.gradient == null ? 0 : update.error());
      return null;
    }
    if (update.scaled()
        || update.error() > (expected.gradient == null ? WHOLLY_WRONG : PLAINLY_WRONG)) {
      return update;
    }
    // With no gradient of its own it follows other weights, as an average does, and their flips.
    double followed =
        Math.max(2 * updateLevel, GAIN * Math.sqrt(propagation.levelBefore(Phase.UPDATE)));
    return expected.gradient == null && update.error() <= followed
        ? null
        : Judgement.doubtful(meter.profile(node).error(), update.limit(), update.reason());
  }

  /** Whether both runs have the value from before, element for element. */
  private boolean isUpdateOfBoth(TensorNode node) {
    TensorNode before = expectedHistory.of(node).value;
    return before != null
        && before == actualHistory.of(node).value
        && before.hasEqualShapes()
        && before.isComparable()
        && before.shape().equals(node.shape())
        && before.isComplex() == node.isComplex()
        && !node.isTable();
  }

  /** Training makes two correct runs drift apart, so only the steps themselves can show a fault. */
  private Judgement judgeAfterUnseenSteps(TensorNode node) throws IOException {
    Judgement stored = storedValues.judge(node);
    return stored.isExplained() || Double.isInfinite(stored.error())
        ? stored
        : Judgement.doubtful(
            stored.error(),
            stored.limit(),
            "it differs after work that was not compared: " + stored.reason());
  }

  /** Finds a gradient that one run changed otherwise, between backward and the optimizer's step. */
  private @Nullable Judgement judgeAppliedGradient(
      TensorNode updated, Parameter expected, Parameter actual) throws IOException {
    TensorNode gradient = expected.gradient;
    if (gradient == null || gradient.judgement == null) {
      return null;
    }
    if (expected.applied == null && actual.applied == null) {
      updated.appliedGradientError = gradient.error();
      return null;
    }
    PairSample sample =
        new UpdateSampler(meter).appliedGradients(expected, actual, UpdateSampler.SPREAD);
    if (sample == null) {
      return null;
    }
    ErrorProfile profile = ErrorProfile.of(sample, gradient.length());
    if (expected.applied == null || actual.applied == null) {
      // If both runs clip their gradients, these agree whatever factor the loss has.
      updated.appliedGradientError = profile.error();
    }
    RoundingFormat format = gradient.format();
    double ofNorm = gradientNorm == 0 ? 0 : gradientErrorNorm / gradientNorm;
    double rounding = (format.isReduced() ? 1 : 2 * ROUNDINGS) * format.unitRoundoff();
    double limit =
        GAIN * (gradient.error() + ofNorm + rounding) + format.underflowError(profile.rms());
    return profile.error() <= limit
        ? null
        : Judgement.unexplained(
            profile.error(),
            limit,
            "its gradient had a relative error of %s after backward, and of %s when the optimizer saw it"
                .formatted(figure(gradient.error()), figure(profile.error())));
  }
}
