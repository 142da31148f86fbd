package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;

import dev.weir.diff.assess.ParameterHistory.Parameter;
import dev.weir.diff.numerics.PairSample;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.Sketch;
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
  private static final double GAIN = 3;

  /** Momentum may cancel the gradient in all of a few elements, so that none is typical. */
  private static final double FEW_ELEMENTS_GAIN = 30;

  /** The roundings of the update itself, in the format that the optimizer computes in. */
  private static final double ROUNDINGS = 8;

  /** An element is informative if round-off explains at most this share of its update. */
  private static final double INFORMATIVE_SHARE = 0.5;

  /** A fault shows in this share of the informative elements, and in at least this many. */
  private static final double FAULT_SHARE = 0.2;

  private static final int FAULT_COUNT = 4;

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
    return updated.hasElements() && before.hasElements()
        ? judgeElements(updated, before, expected, actual)
        : judgeSketches(updated, before, expected);
  }

  /** The gradients that the optimizers saw, or null if they cannot be set side by side. */
  @Nullable PairSample appliedGradients(Parameter expected, Parameter actual) throws IOException {
    TensorNode one = expected.applied == null ? expected.gradient : expected.applied;
    TensorNode other = actual.applied == null ? actual.gradient : actual.applied;
    if (one == null || other == null) {
      return null;
    }
    if (one == other) {
      return one.hasElements() && one.hasEqualShapes() ? meter.sample(one) : null;
    }
    if (!(one.entry(Side.EXPECTED).content() instanceof TensorEntry.Elements(StoredTensor first, _))
        || !(other.entry(Side.ACTUAL).content()
            instanceof TensorEntry.Elements(StoredTensor second, _))
        || !first.shape().equals(second.shape())
        || !one.difference.inferences().equals(other.difference.inferences())) {
      return null;
    }
    PairSample sample = PairSample.of(first, second);
    double expectedScale = meter.scaleOf(one, Side.EXPECTED);
    double actualScale = meter.scaleOf(other, Side.ACTUAL);
    for (int i = 0; i < sample.length(); i++) {
      sample.expected()[i] /= expectedScale;
      sample.actual()[i] /= actualScale;
    }
    return sample;
  }

  private Judgement judgeElements(
      TensorNode updated, TensorNode before, Parameter expected, Parameter actual)
      throws IOException {
    PairSample after = meter.sample(updated);
    PairSample old = meter.sample(before);
    var update =
        new PairSample(
            minus(after.expected(), old.expected()),
            minus(after.actual(), old.actual()),
            after.whole());
    ErrorProfile profile = ErrorProfile.of(update, updated.length());
    double[] allowed = allowedErrors(updated, expected, actual, update, after, old);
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
    double limit = 2 * limitOf(update, allowed);
    return profile.error() <= limit
        ? Judgement.explained(profile.error(), limit)
        : unexplained(profile, limit);
  }

  private static Judgement unexplained(ErrorProfile update, double limit) {
    String reason =
        update.isScaled()
            ? "its update is %s times the expected one".formatted(Judgement.factor(update.factor()))
            : "its update has a relative error of %s, which the errors of its gradient and state do not explain"
                .formatted(figure(update.error()));
    return Judgement.unexplained(update.error(), limit, reason);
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
      PairSample update,
      PairSample after,
      PairSample old)
      throws IOException {
    Derivation derivation = updated.derivation();
    PairSample gradients = appliedGradients(expected, actual);
    var inputs = new ArrayList<PairSample>();
    boolean elementwise =
        derivation.traced()
            && !derivation.has(OperatorKind.PRODUCT)
            && !derivation.has(OperatorKind.SUM);
    for (TensorNode state : expected.state.values()) {
      if (state.hasElements() && state.hasEqualShapes() && state.length() == updated.length()) {
        inputs.add(meter.sample(state));
      } else if (state.length() > 1) {
        elementwise = false;
      }
    }
    boolean stateKnown = !expected.state.isEmpty() || derivation.complete();
    if (gradients != null && gradients.length() == update.length()) {
      inputs.add(gradients);
    } else {
      elementwise = false;
    }
    FloatFormat stored = updated.format();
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
      double size = Math.max(Math.abs(after.expected()[i]), Math.abs(old.expected()[i]));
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
  private static boolean underflows(PairSample input, int i, FloatFormat stored) {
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

  /** A share of the gradients as large as their relative error can change sign. */
  private Judgement judgeSketches(TensorNode updated, TensorNode before, Parameter expected)
      throws IOException {
    Sketch one = updateOf(updated, before, Side.EXPECTED);
    Sketch other = updateOf(updated, before, Side.ACTUAL);
    if (one == null || other == null) {
      double error = meter.profile(updated).error();
      return error <= 2 * before.error() + ROUNDINGS * updated.format().unitRoundoff()
          ? Judgement.explained(error, error)
          : Judgement.doubtful(
              error, before.error(), "it differs, and the statistics do not show its update");
    }
    double norm = Math.max(one.norm(), other.norm());
    if (norm == 0) {
      return Judgement.explained(0, 0);
    }
    double inherited =
        expected.gradient == null
            ? propagation.levelBefore(Phase.UPDATE)
            : expected.gradient.error();
    for (TensorNode state : expected.state.values()) {
      inherited = Math.max(inherited, state.isComparable() ? meter.profile(state).error() : 0);
    }
    double stored = 4 * updated.format().unitRoundoff() * meter.profile(updated).norm() / norm;
    double flips =
        inherited == 0 ? 0 : GAIN * Math.sqrt(inherited) + 4 / Math.sqrt((double) updated.length());
    double error = other.minus(one).norm() / norm;
    double limit = stored + flips + ROUNDINGS * updated.format().unitRoundoff();
    return error <= limit
        ? Judgement.explained(error, limit)
        : Judgement.unexplained(
            error,
            limit,
            "its update has a relative error of about %s, and round-off explains up to %s"
                .formatted(figure(error), figure(limit)));
  }

  private static @Nullable Sketch updateOf(TensorNode updated, TensorNode before, Side side)
      throws IOException {
    Sketch after = ErrorMeter.summaryOf(updated.entry(side)).sketch();
    Sketch old = ErrorMeter.summaryOf(before.entry(side)).sketch();
    return after == null || old == null ? null : after.minus(old);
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
