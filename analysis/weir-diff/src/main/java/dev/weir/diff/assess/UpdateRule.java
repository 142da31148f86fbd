package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;

import dev.weir.diff.assess.ParameterHistory.Parameter;
import dev.weir.diff.numerics.PairSample;
import dev.weir.diff.result.Difference;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.IntStream;

/**
 * Judges an optimizer by its update, which is the new value less the old one.
 *
 * <p>Adam divides each gradient by its own size, so a gradient near zero can turn round-off into a
 * full step the other way. Each element is therefore held to the error of its own gradient and
 * state.
 */
final class UpdateRule {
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

  private static final int MIN_ROUNDED_STEPS = 64;

  private record Key(int index, UpdateContext context) {}

  private final ErrorMeter meter;
  private final UpdateSampler sampler;

  /** Comparing the operators too seldom changes a context, so the second graph reads little. */
  private final Map<Key, Judgement> judgements = new HashMap<>();

  UpdateRule(ErrorMeter meter) {
    this.meter = meter;
    sampler = new UpdateSampler(meter);
  }

  /** Judges a parameter's new value. Both runs must have its old one. */
  Judgement judge(
      TensorNode updated, Parameter expected, Parameter actual, ErrorPropagation propagation)
      throws IOException {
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
    var key = new Key(updated.index, UpdateContext.of(updated, expected, propagation));
    Judgement judgement = judgements.get(key);
    if (judgement == null) {
      judgement = judgeSamples(updated, expected, actual, key.context);
      judgements.put(key, judgement);
    }
    return judgement;
  }

  private Judgement judgeSamples(
      TensorNode updated, Parameter expected, Parameter actual, UpdateContext context)
      throws IOException {
    Judgement sampled = judgeElements(updated, expected, actual, context, UpdateSampler.SPREAD);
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
            updated,
            expected,
            actual,
            context,
            Math.min(worst, updated.length() - PairSample.WINDOW));
    return atWorst.isExplained() ? sampled : atWorst;
  }

  private Judgement judgeElements(
      TensorNode updated, Parameter expected, Parameter actual, UpdateContext context, long start)
      throws IOException {
    PairSample after = sampler.sample(updated, start);
    PairSample old = sampler.sample(Objects.requireNonNull(expected.value), start);
    var update =
        new PairSample(
            minus(after.expected(), old.expected()),
            minus(after.actual(), old.actual()),
            after.whole());
    ErrorProfile profile = ErrorProfile.of(update, updated.length());
    if (context.preconditioned()) {
      return judgePreconditioned(updated, update, profile, context);
    }
    double[] allowed = allowedErrors(updated, expected, actual, context, start, update, old);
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
    if (roundsAlike(updated, context, profile, update)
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
      TensorNode updated, PairSample update, ErrorProfile profile, UpdateContext context)
      throws IOException {
    double stored =
        profile.rms() == 0
            ? 0
            : 2 * updated.format().ulp(meter.profile(updated).rms()) / profile.rms();
    double rounding = context.format().unitRoundoff();
    double limit = PRECONDITIONER_GAIN * (context.inheritedError() + rounding) + stored;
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
      TensorNode updated, UpdateContext context, ErrorProfile profile, PairSample update) {
    return updated.hasOneType()
        && context.startsAlike()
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
      UpdateContext context,
      long start,
      PairSample update,
      PairSample old)
      throws IOException {
    PairSample gradients = sampler.appliedGradients(expected, actual, start);
    var inputs = new ArrayList<PairSample>();
    boolean elementwise = context.elementwise();
    for (TensorNode state : expected.state.values()) {
      if (state.hasElements()
          && state.hasEqualShapes()
          && state.length() == updated.length()
          && !state.isTable()) {
        inputs.add(sampler.sample(state, start));
      } else if (state.length() > 1) {
        elementwise = false;
      }
    }
    elementwise &= !inputs.removeIf(input -> input.length() != update.length());
    if (gradients != null && gradients.length() == update.length()) {
      inputs.add(gradients);
    } else {
      elementwise = false;
    }
    RoundingFormat stored = updated.format();
    double shared = ROUNDINGS * context.format().unitRoundoff();
    shared /= context.format().isReduced() ? 2 : 1;
    if (!elementwise || !context.stateKnown()) {
      shared += GAIN * tensorError(context, inputs);
    }
    double typical = ErrorProfile.of(update, update.length()).rms();
    double gain = update.length() < Conditioning.FEW_ELEMENTS ? FEW_ELEMENTS_GAIN : GAIN;
    double leastSquare = 16 * stored.ulp(0);
    double[] allowed = new double[update.length()];
    for (int i = 0; i < allowed.length; i++) {
      double relative = shared;
      for (PairSample input : inputs) {
        relative += gain * relativeError(input.expected()[i], input.actual()[i]);
        relative += underflows(input.expected()[i], leastSquare) ? 1 : 0;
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
  private static boolean underflows(double value, double leastSquare) {
    return value != 0 && value * value * 1e-3 < leastSquare;
  }

  /**
   * The error of the whole gradient, for an optimizer that mixes elements or whose state is
   * unknown.
   */
  private static double tensorError(UpdateContext context, List<PairSample> inputs) {
    double error = context.inheritedError();
    for (PairSample input : inputs) {
      error = Math.max(error, ErrorProfile.of(input, input.length()).error());
    }
    return error;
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
