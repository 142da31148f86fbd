package dev.weir.diff.assess;

import static dev.weir.diff.assess.Judgement.figure;
import static dev.weir.diff.assess.UpdateRule.GAIN;
import static dev.weir.diff.assess.UpdateRule.ROUNDINGS;

import dev.weir.diff.assess.ParameterHistory.Parameter;
import dev.weir.diff.result.Assessment.Phase;
import dev.weir.tensor.data.Sketch;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Judges an update from statistics. A sketch is linear, so two of them give that of the update. */
record SketchedUpdateRule(ErrorMeter meter, ErrorPropagation propagation) {
  /** A share of the gradients as large as their relative error can change sign. */
  Judgement judge(TensorNode updated, TensorNode before, Parameter expected) throws IOException {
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
}
