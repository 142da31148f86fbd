package dev.weir.diff.assess;

import dev.weir.diff.result.Difference;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.Objects;

/** Judges the tensors of one graph in execution order, each by the rule for its role. */
final class GraphJudge {
  private final ErrorMeter meter;
  private final ErrorPropagation propagation;
  private final ActivationJudge activations;
  private final ParameterJudge parameters;
  private final StoredValueRule storedValues;
  private final boolean hasNoiseRun;

  GraphJudge(
      ErrorMeter meter,
      RunSettings settings,
      StoredValueRule storedValues,
      UpdateRule updates,
      int firstStep,
      boolean hasNoiseRun) {
    this.meter = meter;
    this.storedValues = storedValues;
    this.hasNoiseRun = hasNoiseRun;
    propagation = new ErrorPropagation(meter, settings);
    activations = new ActivationJudge(meter, settings, propagation);
    parameters = new ParameterJudge(meter, settings, propagation, storedValues, updates, firstStep);
  }

  /** Gives a judgement to each tensor that is compared. */
  void judgeAll(DataflowGraph graph) throws IOException {
    boolean hasDrifted = graph.nodes().stream().anyMatch(StoredValueRule::isChangedMatrix);
    for (TensorNode node : graph.nodes()) {
      if (graph.isCompared(node)) {
        Judgement judgement = judge(node, hasDrifted);
        node.judgement =
            isWithinNoise(node, judgement)
                ? Judgement.explained(judgement.error(), judgement.limit())
                : judgement;
        propagation.add(node);
      }
      parameters.add(node);
    }
  }

  private Judgement judge(TensorNode node, boolean hasDrifted) throws IOException {
    Difference.Outcome outcome = node.difference.outcome();
    if (outcome.inconsistent()) {
      return Judgement.unexplained(Double.NaN, 0, Objects.requireNonNull(outcome.reason()));
    }
    if (outcome.quantization() != null) {
      return QuantizedValueRule.judge(node.difference, outcome.quantization());
    }
    if (node.step() == null) {
      return storedValues.judgeInFile(node, hasDrifted);
    }
    if (node.isModelState()) {
      return parameters.judgeValue(node);
    }
    return node.role == TensorRole.UPDATED ? parameters.judgeUpdate(node) : activations.judge(node);
  }

  /**
   * Whether a second good run is about as far from the first, which is better evidence. A wrong
   * update or factor can be within the usual tolerance, so that passing says nothing about those.
   */
  private boolean isWithinNoise(TensorNode node, Judgement judgement) throws IOException {
    return hasNoiseRun
        && node.difference.verdict().agrees()
        && !(judgement.isUnexplained()
            && (node.role == TensorRole.UPDATED
                || node.isModelState()
                || meter.profile(node).isScaled()));
  }
}
