package dev.weir.diff.assess;

import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.Difference;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.Objects;

/** Judges the tensors of one graph in execution order, each by the rule for its role. */
final class GraphJudge {
  private final ErrorPropagation propagation;
  private final ActivationJudge activations;
  private final ParameterJudge parameters;
  private final StoredValueRule storedValues;
  private final boolean hasNoiseRun;

  GraphJudge(ErrorMeter meter, RunSettings settings, int firstStep, boolean hasNoiseRun) {
    this.hasNoiseRun = hasNoiseRun;
    propagation = new ErrorPropagation(meter, settings);
    activations = new ActivationJudge(meter, settings, propagation);
    parameters = new ParameterJudge(meter, settings, propagation, firstStep);
    storedValues = new StoredValueRule(meter);
  }

  /**
   * Gives a judgement to each tensor that is compared. An optimizer's state only explains others.
   */
  void judgeAll(DataflowGraph graph) throws IOException {
    for (TensorNode node : graph.nodes()) {
      if (graph.isCompared(node)
          && !(node.role == TensorRole.STATE && node.phase == Phase.UPDATE)) {
        Judgement judgement = judge(node);
        node.judgement =
            isWithinNoise(node, judgement)
                ? Judgement.explained(judgement.error(), judgement.limit())
                : judgement;
        propagation.add(node);
      }
      parameters.add(node);
    }
  }

  private Judgement judge(TensorNode node) throws IOException {
    Difference.Outcome outcome = node.difference.outcome();
    if (outcome.inconsistent()) {
      return Judgement.unexplained(Double.NaN, 0, Objects.requireNonNull(outcome.reason()));
    }
    if (node.step() == null) {
      return storedValues.judge(node);
    }
    if (node.isModelState()) {
      return parameters.judgeValue(node);
    }
    return node.role == TensorRole.UPDATED ? parameters.judgeUpdate(node) : activations.judge(node);
  }

  /** Whether a second good run is about as far from the first, which is better evidence. */
  private boolean isWithinNoise(TensorNode node, Judgement judgement) {
    return hasNoiseRun
        && node.difference.verdict().agrees()
        && (node.role != TensorRole.UPDATED || !judgement.isUnexplained());
  }
}
