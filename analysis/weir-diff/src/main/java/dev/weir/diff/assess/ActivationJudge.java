package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;

import dev.weir.diff.result.Assessment.Phase;
import java.io.IOException;

/**
 * Judges what a step computes, forward and backward, at the rows that correspond in the two runs.
 */
final class ActivationJudge {
  private final ErrorMeter meter;
  private final RunSettings settings;
  private final ErrorPropagation propagation;
  private final GrowthRule growth;
  private final RowPairer rowPairer = new RowPairer();

  ActivationJudge(ErrorMeter meter, RunSettings settings, ErrorPropagation propagation) {
    this.meter = meter;
    this.settings = settings;
    this.propagation = propagation;
    growth = new GrowthRule(meter, propagation);
  }

  Judgement judge(TensorNode node) throws IOException {
    Judgement judgement = judgeValues(node);
    rowPairer.add(node);
    // A fault that round-off could hide is still a fault if the set-ups prove it.
    if (node.phase == Phase.FORWARD
        && !judgement.isUnexplained()
        && judgement.error() > 0
        && settings.changesAttributeOf(node)) {
      return Judgement.unexplained(
          judgement.error(),
          judgement.limit(),
          "its relative error is only %s, but its module is set up to compute something else"
              .formatted(figure(judgement.error())));
    }
    return judgement;
  }

  /**
   * Judges all of a tensor, or if that fails, only the rows that were routed alike or not padded.
   */
  private Judgement judgeValues(TensorNode node) throws IOException {
    if (node.isComparable() && meter.isHiddenByMask(node)) {
      // What is computed from it shows a fault, if anything is.
      return Coverage.isResult(node)
          ? Judgement.doubtful(0, 0, "its statistics show only that it is masked")
          : Judgement.explained(propagation.inheritanceOf(node).error(), 0);
    }
    node.rows = meter.isEqual(node) ? null : rowPairer.inheritedRows(node);
    if (node.rows != null) {
      Judgement ofRows = growth.judge(node);
      if (ofRows.isExplained() || !node.isComparable()) {
        return ofRows;
      }
      // It may have as many rows as its source only by chance.
      RowPairing rows = node.rows;
      node.rows = null;
      Judgement ofAll = growth.judge(node);
      node.rows = ofAll.error() < ofRows.error() ? null : rows;
      return node.rows == null ? ofAll : ofRows;
    }
    Judgement whole = node.isComparable() ? growth.judge(node) : null;
    if (whole != null && whole.isExplained()) {
      return whole;
    }
    node.rows = node.routed ? rowPairer.routedRows(node) : rowPairer.unpaddedRows(node);
    Judgement paired = node.rows == null ? null : growth.judge(node);
    if (paired != null && (paired.isExplained() || whole == null)) {
      return paired;
    }
    node.rows = null;
    if (whole == null || (node.routed && !RowPairer.canRecogniseRows(node))) {
      return new UnpairedRowsRule(propagation).judge(node);
    }
    return hidesPadding(node)
        ? Judgement.doubtful(
            whole.error(), whole.limit(), whole.reason() + ", but perhaps only at padded positions")
        : whole;
  }

  /** Attention kernels disagree at padded positions, and statistics cannot leave those out. */
  private boolean hidesPadding(TensorNode node) {
    return !node.hasElements()
        && rowPairer.mayBePadded(node)
        && node.hasOtherCode()
        && node.derivation().has(OperatorKind.ATTENTION);
  }
}
