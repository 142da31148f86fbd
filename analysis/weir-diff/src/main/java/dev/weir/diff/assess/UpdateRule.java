package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;

import dev.weir.diff.assess.ParameterHistory.Parameter;
import dev.weir.diff.numerics.PairSample;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Inference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Judges an optimizer by its update, which is the new value less the old one.
 *
 * <p>Adam divides each gradient by its own size, so a gradient near zero can turn round-off into a
 * full step the other way. Each element is therefore held to the error of its own gradient and
 * state.
 */
record UpdateRule(ErrorMeter meter, ErrorPropagation propagation) {
  /** How much an update can magnify the relative error of its gradient or its state. */
  static final double GAIN = 3;

  /** Momentum may cancel the gradient in all of a few elements, so that none is typical. */
  private static final double FEW_ELEMENTS_GAIN = 30;

  /** The roundings of the update itself, in the format that the optimizer computes in. */
  static final double ROUNDINGS = 8;

  /** An element is informative if round-off explains at most this share of its update. */
  private static final double INFORMATIVE_SHARE = 0.5;

  /** A fault shows in this share of the informative elements, and in at least this many. */
  private static final double FAULT_SHARE = 0.2;

  private static final int FAULT_COUNT = 4;

  /** Five Newton-Schulz steps magnify a small singular value about this much. */
  private static final double PRECONDITIONER_GAIN = 500;

  /** The most by which round-off changes the size of a whole update. */
  private static final double MAX_RESIZING = 0.4;

  private static final double MAX_GRADIENT_ERROR = 0.05;
  private static final int MIN_ROUNDED_STEPS = 64;

  /** In place of a window's start, the sample that is spread over the tensor. */
  private static final long SPREAD = -1;

  /** Judges a parameter's new value. Both runs must have its old one. */
  Judgement judge(TensorNode updated, Parameter expected, Parameter actual) throws IOException {
    TensorNode before = Objects.requireNonNull(expected.value);
    if (meter.isEqual(updated) && meter.isEqual(before)) {
      return Judgement.explained(0, updated.format().unitRoundoff());
    }
    if (Double.isInfinite(meter.profile(updated).error())) {
      return Judgement.unexplained(
          Double.POSITIVE_INFINITY, 0, "only one run has a NaN or an infinity in it");
    }
    if (!updated.hasElements() || !before.hasElements()) {
      return new SketchedUpdateRule(meter, propagation).judge(updated, before, expected);
    }
    Judgement sampled = judgeElements(updated, expected, actual, SPREAD);
    Difference.ErrorMetrics metrics = updated.difference.outcome().metrics();
    if (!sampled.isExplained()
        || updated.length() <= PairSample.WINDOW
        || updated.isTable()
        || metrics == null
        || metrics.worst() == null) {
      return sampled;
    }
    // The sample may have missed the few rows of an embedding that were updated.
    long worst = 0;
    for (int axis = 0; axis < updated.shape().size(); axis++) {
      worst = worst * updated.shape().get(axis) + metrics.worst().index().get(axis);
    }
    Judgement atWorst =
        judgeElements(
            updated, expected, actual, Math.min(worst, updated.length() - PairSample.WINDOW));
    return atWorst.isExplained() ? sampled : atWorst;
  }

  /** The gradients that the optimizers saw, or null if they cannot be set side by side. */
  @Nullable PairSample appliedGradients(Parameter expected, Parameter actual) throws IOException {
    return appliedGradients(expected, actual, SPREAD);
  }

  private @Nullable PairSample appliedGradients(Parameter expected, Parameter actual, long start)
      throws IOException {
    TensorNode one = expected.applied == null ? expected.gradient : expected.applied;
    TensorNode other = actual.applied == null ? actual.gradient : actual.applied;
    if (one == null || other == null) {
      return null;
    }
    if (!(one.entry(Side.EXPECTED).content()
            instanceof TensorEntry.Elements(StoredTensor first, _, _))
        || !(other.entry(Side.ACTUAL).content()
            instanceof TensorEntry.Elements(StoredTensor second, _, _))
        || one.isTable()
        || !first.shape().equals(second.shape())
        || first.length() <= start
        || one.difference.inferences().contains(Inference.TRANSPOSED)
            != other.difference.inferences().contains(Inference.TRANSPOSED)) {
      return null;
    }
    return meter.unscale(
        start == SPREAD ? PairSample.of(first, second) : PairSample.window(first, second, start),
        one,
        other);
  }

  private PairSample sample(TensorNode node, long start) throws IOException {
    return start == SPREAD ? meter.sample(node) : meter.window(node, start);
  }

  private Judgement judgeElements(
      TensorNode updated, Parameter expected, Parameter actual, long start) throws IOException {
    PairSample after = sample(updated, start);
    PairSample old = sample(Objects.requireNonNull(expected.value), start);
    var update =
        new PairSample(
            minus(after.expected(), old.expected()),
            minus(after.actual(), old.actual()),
            after.whole());
    ErrorProfile profile = ErrorProfile.of(update, updated.length());
    if (updated.derivation().has(OperatorKind.PRODUCT)) {
      return judgePreconditioned(updated, update, profile, expected);
    }
    double[] allowed = allowedErrors(updated, expected, actual, start, update, old);
    int[] informative =
        IntStream.range(0, update.length())
            .filter(
                i ->
                    allowed[i]
                        < INFORMATIVE_SHARE
                            * Math.max(
                                Math.abs(update.expected()[i]), Math.abs(update.actual()[i])))
            .toArray();
    long wrong =
        IntStream.of(informative)
            .filter(i -> Math.abs(update.actual()[i] - update.expected()[i]) > allowed[i])
            .count();
    if (wrong >= Math.min(FAULT_COUNT, update.length())
        && wrong > FAULT_SHARE * informative.length) {
      var selected =
          new PairSample(
              at(update.expected(), informative), at(update.actual(), informative), false);
      return unexplained(
          ErrorProfile.of(selected, informative.length),
          limitOf(selected, at(allowed, informative)));
    }
    if (roundsAlike(updated, expected, profile, update)
        && Math.abs(profile.factor() - 1) > MAX_RESIZING) {
      return unexplained(profile, MAX_RESIZING);
    }
    double limit = 2 * limitOf(update, allowed);
    return profile.error() <= limit
        ? Judgement.explained(profile.error(), limit)
        : unexplained(profile, limit);
  }

  /**
   * An optimizer that multiplies matrices, as Muon does, makes the gradient's weakest directions as
   * strong as the rest. Round-off then changes the update's direction, but not its size.
   */
  private Judgement judgePreconditioned(
      TensorNode updated, PairSample update, ErrorProfile profile, Parameter expected)
      throws IOException {
    double stored =
        profile.rms() == 0
            ? 0
            : 2 * updated.format().ulp(meter.profile(updated).rms()) / profile.rms();
    double rounding = updated.format().coarser(updated.derivation().format()).unitRoundoff();
    double limit = PRECONDITIONER_GAIN * (tensorError(expected, List.of()) + rounding) + stored;
    double actualRms =
        ErrorProfile.of(new PairSample(update.actual(), update.actual(), false), update.length())
            .rms();
    boolean resized =
        Math.abs(actualRms - profile.rms())
            > (Math.min(limit, MAX_RESIZING) + stored) * profile.rms();
    return profile.error() <= limit && !resized
        ? Judgement.explained(profile.error(), Math.min(limit, 2))
        : unexplained(profile, Math.min(limit, MAX_RESIZING));
  }

  /**
   * Whether both runs round nearly the same update to the same type. Then even steps of a unit in
   * the last place, which say little one by one, must agree on the whole.
   */
  private static boolean roundsAlike(
      TensorNode updated, Parameter expected, ErrorProfile profile, PairSample update) {
    return updated.hasOneType()
        && expected.gradient != null
        && expected.gradient.judgement != null
        && expected.gradient.error() < MAX_GRADIENT_ERROR
        && Objects.requireNonNull(expected.value).error() == 0
        && profile.changedShare() * update.length() >= MIN_ROUNDED_STEPS
        && profile.rms() > 0
        && updated.format().isReduced();
  }

  private static Judgement unexplained(ErrorProfile update, double limit) {
    return update.isScaled()
        ? Judgement.scaled(
            update.error(),
            limit,
            "its update is %s times the expected one".formatted(Judgement.factor(update.factor())))
        : Judgement.unexplained(
            update.error(),
            limit,
            "its update has a relative error of %s, which the errors of its gradient and state do not explain"
                .formatted(figure(update.error())));
  }

  /**
   * The relative L2 error of an update whose elements are all as wrong as they are allowed to be.
   */
  private static double limitOf(PairSample update, double[] allowed) {
    double[] worst = new double[allowed.length];
    Arrays.setAll(
        worst,
        i ->
            update.expected()[i]
                + Math.min(
                    allowed[i], 2 * Math.abs(update.expected()[i]) + Math.abs(update.actual()[i])));
    return ErrorProfile.of(new PairSample(update.expected(), worst, false), worst.length).error();
  }

  /** For each sampled element, the error of its update that round-off explains. */
  private double[] allowedErrors(
      TensorNode updated,
      Parameter expected,
      Parameter actual,
      long start,
      PairSample update,
      PairSample old)
      throws IOException {
    Derivation derivation = updated.derivation();
    PairSample gradients = appliedGradients(expected, actual, start);
    var inputs = new ArrayList<PairSample>();
    boolean elementwise = derivation.traced() && !derivation.has(OperatorKind.SUM);
    for (TensorNode state : expected.state.values()) {
      if (state.hasElements()
          && state.hasEqualShapes()
          && state.length() == updated.length()
          && !state.isTable()) {
        inputs.add(sample(state, start));
      } else if (state.length() > 1) {
        elementwise = false;
      }
    }
    elementwise &= !inputs.removeIf(input -> input.length() != update.length());
    boolean stateKnown = !expected.state.isEmpty() || derivation.complete();
    if (gradients != null && gradients.length() == update.length()) {
      inputs.add(gradients);
    } else {
      elementwise = false;
    }
    RoundingFormat stored = updated.format();
    double shared = ROUNDINGS * stored.coarser(derivation.format()).unitRoundoff();
    shared /= stored.coarser(derivation.format()).isReduced() ? 2 : 1;
    if (!elementwise || !stateKnown) {
      shared += GAIN * tensorError(expected, inputs);
    }
    double typical = ErrorProfile.of(update, update.length()).rms();
    double gain = update.length() < Conditioning.FEW_ELEMENTS ? FEW_ELEMENTS_GAIN : GAIN;
    double[] allowed = new double[update.length()];
    for (int i = 0; i < allowed.length; i++) {
      double relative = shared;
      for (PairSample input : inputs) {
        relative += gain * relativeError(input.expected()[i], input.actual()[i]);
        relative += underflows(input, i, stored) ? 1 : 0;
      }
      double size = Math.abs(old.expected()[i]) + Math.abs(update.expected()[i]);
      // Momentum can cancel the gradient, so a small update is held to the size of a typical one.
      allowed[i] =
          relative
                  * Math.max(
                      typical,
                      Math.max(Math.abs(update.expected()[i]), Math.abs(update.actual()[i])))
              + 2 * stored.ulp(size)
              + Math.abs(old.actual()[i] - old.expected()[i]) / 16;
    }
    return allowed;
  }

  /** Adam squares the gradient, in the parameter's format. */
  private static boolean underflows(PairSample input, int i, RoundingFormat stored) {
    double value = input.expected()[i];
    return value != 0 && value * value * 1e-3 < 16 * stored.ulp(0);
  }

  /**
   * The error of the whole gradient, for an optimizer that mixes elements or whose state is
   * unknown.
   */
  private double tensorError(Parameter parameter, List<PairSample> inputs) {
    double error =
        parameter.gradient == null
            ? propagation.levelBefore(Phase.UPDATE)
            : parameter.gradient.error();
    for (PairSample input : inputs) {
      error = Math.max(error, ErrorProfile.of(input, input.length()).error());
    }
    return Math.max(error, parameter.state.isEmpty() ? propagation.levelBefore(Phase.UPDATE) : 0);
  }

  private static double relativeError(double expected, double actual) {
    return expected == actual
        ? 0
        : Math.abs(actual - expected) / Math.max(Math.abs(expected), Math.abs(actual));
  }

  private static double[] at(double[] values, int[] indices) {
    return IntStream.of(indices).mapToDouble(i -> values[i]).toArray();
  }

  private static double[] minus(double[] after, double[] before) {
    double[] difference = new double[after.length];
    Arrays.setAll(difference, i -> after[i] - before[i]);
    return difference;
  }
}
