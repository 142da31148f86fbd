package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;

import dev.weir.diff.Verdict;
import dev.weir.diff.assess.ParameterHistory.Parameter;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.numerics.PairSample;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Difference;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Judges the tensors of a graph in execution order, each by the rule for its role. */
final class GraphJudge {
  private final DataflowGraph graph;
  private final ErrorMeter meter;
  private final RunSettings settings;
  private final int firstStep;
  private final boolean hasNoiseRun;
  private final ErrorLevels levels = new ErrorLevels();
  private final ParameterHistory expectedHistory = new ParameterHistory(Side.EXPECTED);
  private final ParameterHistory actualHistory = new ParameterHistory(Side.ACTUAL);
  private final RowPairer rowPairer;
  private final GrowthRule growth;
  private final UpdateRule updates;
  private final StoredValueRule storedValues;

  /**
   * The largest error of a gradient's norm in the step, which clipping spreads to all gradients.
   */
  private double gradientErrorNorm;

  private double gradientNorm;

  GraphJudge(
      DataflowGraph graph,
      ErrorMeter meter,
      RunSettings settings,
      CompareOptions options,
      int firstStep) {
    hasNoiseRun = options.noise() != null;
    this.graph = graph;
    this.meter = meter;
    this.settings = settings;
    this.firstStep = firstStep;
    rowPairer = new RowPairer();
    growth = new GrowthRule(meter, settings, levels);
    updates = new UpdateRule(meter, levels);
    storedValues = new StoredValueRule(meter);
  }

  /** Gives a judgement to each tensor that is compared. */
  void judgeAll() throws IOException {
    for (TensorNode node : graph.nodes()) {
      if (graph.isCompared(node)) {
        Judgement judgement = judge(node);
        if (judgement != null) {
          node.judgement =
              isWithinNoise(node, judgement)
                  ? Judgement.explained(judgement.error(), judgement.limit())
                  : judgement;
          passOn(node);
        }
      }
      rowPairer.add(node);
      expectedHistory.add(node);
      actualHistory.add(node);
    }
  }

  private @Nullable Judgement judge(TensorNode node) throws IOException {
    Difference.Outcome outcome = node.difference.outcome();
    if (outcome.verdict() == Verdict.DIFFERENT && isStructural(outcome.reason())) {
      return Judgement.unexplained(Double.NaN, 0, Objects.requireNonNull(outcome.reason()));
    }
    if (node.step() == null) {
      return storedValues.judge(node);
    }
    if (node.role == TensorRole.STATE && node.phase == Phase.UPDATE) {
      return null;
    }
    if (node.isModelState()) {
      return judgeModelState(node);
    }
    return node.role == TensorRole.UPDATED ? judgeUpdate(node) : judgeComputed(node);
  }

  /** Whether a second good run is about as far from the first, which is better evidence. */
  private boolean isWithinNoise(TensorNode node, Judgement judgement) {
    return hasNoiseRun
        && node.difference.verdict().agrees()
        && (node.role != TensorRole.UPDATED || !judgement.isUnexplained());
  }

  /** A table with other keys, replicas that disagree, or shards that do not fit together. */
  private static boolean isStructural(@Nullable String reason) {
    return reason != null
        && reason.matches("(?s)its replicas.*|in the \\w+ run.*|.*\\bkeys? .*(missing|extra).*");
  }

  private Judgement judgeComputed(TensorNode node) throws IOException {
    List<TensorNode> sources = node.derivation().sources();
    Judgement judgement = judgeValues(node, sources);
    // A fault that round-off could hide is still a fault if the set-ups prove it.
    boolean couldHide =
        judgement.error() > 0 && judgement.limit() > FloatFormat.FLOAT16.unitRoundoff() / 4;
    if (node.phase == Phase.FORWARD
        && !judgement.isUnexplained()
        && (couldHide || !judgement.isExplained())
        && settings.changedAttribute(node).isPresent()) {
      return Judgement.unexplained(
          judgement.error(),
          judgement.limit(),
          "its relative error is only %s, but its module is set up to compute something else"
              .formatted(figure(judgement.error())));
    }
    return judgement;
  }

  /** Judges all of a tensor, or if that fails, the rows that correspond in the two runs. */
  private Judgement judgeValues(TensorNode node, List<TensorNode> sources) throws IOException {
    RowPairing inherited = meter.isEqual(node) ? null : rowPairer.inheritedRows(node, sources);
    if (inherited != null) {
      node.rows = inherited;
      return growth.judge(node, sources);
    }
    Judgement whole = node.isComparable() ? growth.judge(node, sources) : null;
    if (whole != null && whole.isExplained()) {
      return whole;
    }
    node.rows = node.routed ? rowPairer.routedRows(node) : rowPairer.unpaddedRows(node);
    Judgement paired = node.rows == null ? null : growth.judge(node, sources);
    if (paired != null && (paired.isExplained() || whole == null)) {
      return paired;
    }
    node.rows = null;
    boolean unmeasurable =
        whole == null
            || (node.routed
                && (!node.hasElements() || node.isIntegral() || node.shape().size() < 2));
    if (!unmeasurable) {
      boolean hidden =
          !node.hasElements()
              && rowPairer.mayBePadded(node)
              && node.derivation().operators().stream().anyMatch(name -> name.contains("attention"))
              && node.hasOtherCode();
      return hidden
          ? Judgement.doubtful(
              whole.error(),
              whole.limit(),
              whole.reason() + "; statistics do not show whether only padded positions differ")
          : whole;
    }
    double error = growth.inheritedError(node, sources);
    return error == 0
        ? Judgement.unexplained(Double.NaN, 0, "other rows were selected for it, from equal inputs")
        : Judgement.explained(error, error);
  }

  private Judgement judgeModelState(TensorNode node) throws IOException {
    TensorNode previous = expectedHistory.previousValue(node);
    if (previous == null) {
      boolean initial =
          Objects.equals(node.step(), firstStep) && expectedHistory.of(node).value == null;
      return initial ? storedValues.judgeInitial(node) : judgeAfterUnseenSteps(node);
    }
    if (meter.isEqual(node)) {
      return Judgement.explained(0, node.format().unitRoundoff());
    }
    ErrorProfile profile = meter.profile(node);
    double carried = previous.isComparable() ? meter.profile(previous).error() : 0;
    double limit = 2 * carried + 8 * node.format().unitRoundoff();
    if (previous.role != TensorRole.UPDATED) {
      // A running statistic is a mean of activations, which may all but cancel.
      limit += 4 * levels.before(Phase.FORWARD) / Math.min(1, 10 * profile.rms());
    }
    return profile.error() <= limit
        ? Judgement.explained(profile.error(), limit)
        : Judgement.unexplained(
            profile.error(),
            limit,
            "its relative error grew from %s to %s between the steps, and not by an optimizer's update"
                .formatted(figure(carried), figure(profile.error())));
  }

  /** Training makes two correct runs drift apart, so only the steps themselves can show a fault. */
  private Judgement judgeAfterUnseenSteps(TensorNode node) throws IOException {
    Judgement stored = storedValues.judge(node);
    return stored.isExplained() || Double.isInfinite(stored.error())
        ? stored
        : Judgement.doubtful(
            stored.error(),
            stored.limit(),
            "it differs after steps that were not dumped: " + stored.reason());
  }

  private Judgement judgeUpdate(TensorNode node) throws IOException {
    Parameter expected = expectedHistory.of(node);
    Parameter actual = actualHistory.of(node);
    TensorNode before = expected.value;
    if (before == null
        || before != actual.value
        || !before.isInStepOf(node)
        || !before.hasEqualShapes()) {
      return storedValues.judge(node);
    }
    Judgement applied = judgeAppliedGradient(expected, actual);
    Judgement judgement = updates.judge(node, expected, actual);
    if (applied != null) {
      return applied;
    }
    if (judgement.isExplained()
        && judgement.error() > 0
        && settings.changedOptimizer(node, expected.name).isPresent()) {
      return Judgement.unexplained(
          judgement.error(),
          judgement.limit(),
          "its update has a relative error of %s, and the optimizer is set up to compute another"
              .formatted(figure(judgement.error())));
    }
    return judgement;
  }

  /** Finds a gradient that one run changed otherwise, between backward and the optimizer's step. */
  private @Nullable Judgement judgeAppliedGradient(Parameter expected, Parameter actual)
      throws IOException {
    TensorNode gradient = expected.gradient;
    if ((expected.applied == null && actual.applied == null)
        || gradient == null
        || gradient.judgement == null) {
      return null;
    }
    PairSample sample = updates.appliedGradients(expected, actual);
    if (sample == null) {
      return null;
    }
    ErrorProfile profile = ErrorProfile.of(sample, gradient.length());
    double ofNorm = gradientNorm == 0 ? 0 : gradientErrorNorm / gradientNorm;
    FloatFormat format = gradient.format();
    double underflow = profile.rms() == 0 ? 0 : format.ulp(0) / profile.rms();
    double limit =
        4 * (gradient.error() + ofNorm)
            + (format.isReduced() ? 4 : 64) * format.unitRoundoff()
            + underflow;
    return profile.error() <= limit
        ? null
        : Judgement.unexplained(
            profile.error(),
            limit,
            "its gradient had a relative error of %s after backward, and of %s when the optimizer saw it"
                .formatted(figure(gradient.error()), figure(profile.error())));
  }

  /** Notes a judged tensor's error for those whose sources are not known. */
  private void passOn(TensorNode node) throws IOException {
    double error = node.error();
    if (error > 0 && (node.isModelState() || node.role == TensorRole.UPDATED)) {
      node.upstreamFormat = node.format().coarser(levels.format());
    }
    if (node.role == TensorRole.GRADIENT && !node.routed) {
      double norm = meter.profile(node).norm();
      gradientNorm = Math.hypot(gradientNorm, norm);
      gradientErrorNorm = Math.hypot(gradientErrorNorm, error * norm);
    } else if (node.role == TensorRole.LOSS) {
      gradientNorm = 0;
      gradientErrorNorm = 0;
    } else if (node.role != TensorRole.UPDATED && Double.isFinite(error)) {
      levels.add(node.phase, growth.contribution(node, 1), node.upstreamFormat);
    }
  }
}
