package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;

import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.diff.result.QuantizationCheck;
import dev.weir.dump.format.TensorRole;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Finds, among the judged tensors, the one at which a fault enters or may enter. */
final class JumpFinder {
  /** An error that is this much larger than that of every result has cancelled out again. */
  private static final double CANCELLED = 1000;

  /**
   * The same for the gradients that the optimizer sees, which a 16-bit type leaves further apart.
   */
  private static final double RESCALED = 10;

  /** Errors this large in forward leave no room to see a fault, however they came about. */
  private static final double SATURATED = 0.5;

  private final List<TensorNode> judged;

  JumpFinder(DataflowGraph graph) {
    judged = graph.nodes().stream().filter(node -> node.judgement != null).toList();
  }

  /** Null if round-off explains every error. */
  @Nullable Objection find() {
    TensorNode jump =
        judged.stream().filter(node -> judgementOf(node).isUnexplained()).findFirst().orElse(null);
    if (jump != null) {
      return hasCancelled(jump) || leavesGradientsAlone(jump) ? cancelled(jump) : fault(jump);
    }
    TensorNode doubtful =
        judged.stream().filter(node -> !judgementOf(node).isExplained()).findFirst().orElse(null);
    return doubtful == null ? saturation() : doubt(doubtful);
  }

  /** Moves an objection to a gradient that only one run has, to where the other run detaches. */
  Objection traceMissingGradient(Objection objection) {
    TensorNode node = objection.node();
    boolean missing =
        node != null
            && node.role == TensorRole.GRADIENT
            && !node.difference.isPaired()
            && objection.conclusion() == Conclusion.FAULT;
    return node != null && missing && gradientCut(node) != null ? fault(node) : objection;
  }

  /** The objection to a tensor that is certainly wrong, at the earliest place that shows why. */
  private Objection fault(TensorNode jump) {
    TensorNode reshaped = jump.derivation().reshaped();
    if (reshaped != null
        && !reshaped.name().contains("mask")
        && reshaped.role != TensorRole.OPERATOR) {
      return Objection.fault(
          Objects.requireNonNull(reshaped.difference.outcome().reason()),
          reshaped,
          "`%s`, which is computed from it, has a relative error of %s"
              .formatted(jump.name(), figure(jump.error())));
    }
    TensorNode cut = gradientCut(jump);
    if (cut != null) {
      Side lacking =
          cut.entry(Side.ACTUAL).provenance().requiresGrad() ? Side.EXPECTED : Side.ACTUAL;
      return Objection.fault(
          "%s has detached it, so no gradient flows back through it".formatted(lacking),
          cut,
          "in `%s`, %s".formatted(jump.name(), reasonOf(jump)));
    }
    TensorNode entry = earlierSign(jump);
    if (entry == null) {
      return Objection.fault(reasonOf(jump), jump, "");
    }
    return Objection.fault(
        "rounding hides the fault here, but it is plain in `%s`, which the same code computes"
            .formatted(jump.name()),
        entry,
        "in `%s`, %s".formatted(jump.name(), reasonOf(jump)));
  }

  /** The first tensor that only one run detaches, if a gradient lacks a term in that run. */
  private @Nullable TensorNode gradientCut(TensorNode jump) {
    if (jump.sideWithMoreTerms() == null) {
      return null;
    }
    return judged.stream()
        .filter(node -> node.isInStepOf(jump))
        .filter(node -> node.entries().allMatch(entry -> entry.provenance().lineage() != null))
        .filter(
            node ->
                node.entries().map(entry -> entry.provenance().requiresGrad()).distinct().count()
                    > 1)
        .findFirst()
        .orElse(null);
  }

  /**
   * A fault in a module's forward code can be too small to be sure of, and be plain in its backward
   * pass or in a later call. Then the earlier tensor is the better place to point at.
   */
  private @Nullable TensorNode earlierSign(TensorNode jump) {
    if (jump.phase == Phase.UPDATE || jump.isModelState() || jump.sideWithMoreTerms() != null) {
      return null;
    }
    String module = Attribution.of(jump).module();
    for (TensorNode node : judged) {
      boolean couldHideFault =
          jump.phase == Phase.BACKWARD
              && node.hasOtherCode()
              && !node.derivation().skipsPieces()
              && !node.derivation().spansRanks()
              && node.derivation().format().isReduced();
      if (node.index < jump.index
          && node.phase == Phase.FORWARD
          && (couldHideFault || !judgementOf(node).isExplained())
          && Objects.equals(module, Attribution.of(node).module())) {
        return node;
      }
    }
    return null;
  }

  private static String reasonOf(TensorNode node) {
    return node.judgement == null ? "only one run computes it" : node.judgement.reason();
  }

  /** Whether the step's results agree far better than this tensor, as when a factor was moved. */
  private boolean hasCancelled(TensorNode jump) {
    boolean internal =
        (jump.role == TensorRole.INPUT
                || jump.role == TensorRole.OUTPUT
                || jump.role == TensorRole.OUTPUT_GRADIENT)
            && !Coverage.isResult(jump);
    boolean folded = jump.isModelState() && jump.step() != null;
    List<TensorNode> results =
        judged.stream()
            .filter(
                node ->
                    node.index > jump.index
                        && (Coverage.isResult(node) || (node.isModelState() && !folded)))
            .toList();
    return (internal || folded)
        && Double.isFinite(jump.error())
        && results.stream().anyMatch(Coverage::isResult)
        && results.stream()
            .allMatch(
                node ->
                    judgementOf(node).isExplained()
                        && (node.isModelState() || CANCELLED * node.error() < jump.error()));
  }

  /**
   * Whether the optimizers see the same gradients all the same, as when a loss is scaled by hand.
   */
  private boolean leavesGradientsAlone(TensorNode jump) {
    List<TensorNode> updates =
        judged.stream()
            .filter(node -> node.role == TensorRole.UPDATED && node.isInStepOf(jump))
            .toList();
    return (jump.role == TensorRole.LOSS || jump.phase == Phase.BACKWARD)
        && Double.isFinite(jump.error())
        && !updates.isEmpty()
        && updates.stream()
            .allMatch(
                node ->
                    judgementOf(node).isExplained()
                        && RESCALED * node.appliedGradientError < Math.min(1, jump.error()));
  }

  private static Objection cancelled(TensorNode jump) {
    return new Objection(
        Conclusion.UNSURE,
        "`%s` differs, but the results that follow from it agree".formatted(jump.name()),
        jump,
        judgementOf(jump).reason(),
        "if the runs only divide their work differently, leave it out with --exclude");
  }

  static Objection doubt(TensorNode node) {
    String advice;
    QuantizationCheck quantization = node.quantization();
    if (quantization != null) {
      advice = QuantizedValueRule.advice(quantization);
    } else if (node.step() == null) {
      advice =
          "compare dumps of the runs that made them, or give a second good result with --noise";
    } else if (node.isModelState()) {
      advice = "compare both runs from step 1, or start both from one checkpoint";
    } else if (!node.hasElements()) {
      advice = "dump both runs without --dump-statistics";
    } else if (node.derivation().format().coarser(node.format()).isReduced()) {
      advice = "run both in float32, where a fault stands out, or dump both with --dump-operators";
    } else {
      advice = "dump both runs with --dump-operators, or give a second good run with --noise";
    }
    return new Objection(
        Conclusion.UNSURE,
        "%s may or may not explain the error of `%s`"
            .formatted(quantization == null ? "round-off" : "quantization", node.name()),
        node,
        judgementOf(node).reason(),
        advice);
  }

  private @Nullable Objection saturation() {
    List<TensorNode> gradients =
        judged.stream()
            .filter(node -> node.role == TensorRole.GRADIENT && node.step() != null)
            .toList();
    if (2 * gradients.stream().filter(node -> node.error() > SATURATED).count()
        > gradients.size()) {
      return Objection.unsure(
          "the error never jumps, but round-off is as large as most gradients are, which could hide a fault",
          "run both in a finer type, or compare only the earlier steps with --steps");
    }
    return judged.stream()
        .filter(node -> node.role == TensorRole.OUTPUT && Coverage.isResult(node))
        .filter(node -> node.length() > 1 && !node.isIntegral() && node.error() > SATURATED)
        .findFirst()
        .map(
            node ->
                new Objection(
                    Conclusion.UNSURE,
                    "the error never jumps, but it grows to %s in `%s`, which could hide a fault"
                        .formatted(figure(node.error()), node.name()),
                    node,
                    "a near tie that went the other way, or a model that magnifies round-off, can do that",
                    "run both in a finer type, or compare only the earlier steps with --steps"))
        .orElse(null);
  }

  private static Judgement judgementOf(TensorNode node) {
    return Objects.requireNonNull(node.judgement);
  }
}
