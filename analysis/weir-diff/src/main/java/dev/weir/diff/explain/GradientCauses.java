package dev.weir.diff.explain;

import dev.weir.diff.explain.SuspectContext.Run;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.tensor.data.Sketch;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Finds what a run does to a parameter's gradient outside the backward pass. */
final class GradientCauses {
  /** More than scaling a bfloat16 gradient, or computing its norm, is off by. */
  private static final double ROUND_OFF = 0.02;

  /** An optimizer's state carries a changed gradient into the updates of later steps. */
  private static final int MAX_STEPS_BEFORE = 8;

  /**
   * What one run does to a gradient between backward and the optimizer.
   *
   * @param applied the gradient as the optimizer saw it
   * @param factor NaN if the change is not a multiplication
   */
  private record Change(TensorEntry applied, boolean changed, double factor) {
    String describe() {
      if (!changed) {
        return "leaves it as it is";
      }
      return Double.isNaN(factor)
          ? "changes its direction, as a reduction over ranks or clipping by value does"
          : "multiplies it by " + ValuePatterns.format(factor);
    }
  }

  private GradientCauses() {}

  /**
   * The cause, if the runs clip or scale a parameter's gradient differently.
   *
   * @param expectedName the parameter's name in the expected run
   */
  static Optional<String> changedBeforeUpdate(
      SuspectContext context, String expectedName, String actualName) throws IOException {
    for (int before = 0; before <= MAX_STEPS_BEFORE; before++) {
      Change expected = changeOf(context, Run.EXPECTED, before, expectedName);
      Change actual = changeOf(context, Run.ACTUAL, before, actualName);
      if (expected != null && actual != null && differ(expected, actual)) {
        boolean shrinks = expected.factor() < 1 || actual.factor() < 1;
        return Optional.of(
            "`%s.grad` changes between backward and the optimizer%s%s: the expected run %s, and the actual run %s"
                .formatted(
                    expectedName,
                    before == 0 ? "" : " in step " + expected.applied().position().step(),
                    shrinks ? ", as by clipping or scaling" : "",
                    expected.describe(),
                    actual.describe()));
      }
    }
    return Optional.empty();
  }

  /** The cause, if the suspect is a gradient to which one run has added the previous step's. */
  static Optional<String> notZeroed(SuspectContext context) throws IOException {
    Sketch expected = LinearFit.sketchOf(context.suspect.expected());
    Sketch actual = LinearFit.sketchOf(context.suspect.actual());
    for (Run run : Run.values()) {
      TensorEntry gradient = run.entryOf(context.suspect);
      if (expected == null || actual == null || gradient == null) {
        break;
      }
      String parameter = TensorNames.baseOf(gradient.name());
      Change previous = changeOf(context, run, 1, parameter);
      Sketch stale = previous == null ? null : LinearFit.sketchOf(previous.applied());
      Sketch excess = run == Run.ACTUAL ? actual.minus(expected) : expected.minus(actual);
      if (stale != null && excess.minus(stale).norm() < ValuePatterns.LEFTOVER * excess.norm()) {
        return Optional.of(
            "in %s, `%s` still includes the previous step's gradient, as when `zero_grad` is not called"
                .formatted(run.title, gradient.name()));
      }
    }
    return Optional.empty();
  }

  private static boolean differ(Change expected, Change actual) throws IOException {
    boolean neitherScales = Double.isNaN(expected.factor()) && Double.isNaN(actual.factor());
    boolean alike = neitherScales || Math.abs(actual.factor() / expected.factor() - 1) <= ROUND_OFF;
    // Runs with different loss scales unscale by different factors, to the same result.
    return !alike
        && LinearFit.of(expected.applied(), actual.applied())
            .filter(fit -> fit.relativeError() > ROUND_OFF)
            .filter(fit -> !fit.isMultiple(0.5) || isExplainedByFactors(fit, expected, actual))
            .isPresent();
  }

  private static boolean isExplainedByFactors(LinearFit applied, Change expected, Change actual) {
    return Double.isNaN(expected.factor() + actual.factor())
        || Math.abs(applied.factor() - 1) > ROUND_OFF;
  }

  private static @Nullable Change changeOf(
      SuspectContext context, Run run, int stepsBefore, String parameter) throws IOException {
    TensorEntry computed = null;
    for (int call = 1; ; call++) {
      String name = TensorNames.gradientOf(parameter, call);
      TensorEntry next = context.entry(run, stepsBefore, name);
      if (next == null) {
        break;
      }
      computed = next;
    }
    TensorEntry applied = context.entry(run, stepsBefore, TensorNames.appliedGradientOf(parameter));
    if (computed == null || applied == null) {
      return computed == null ? null : new Change(computed, false, 1);
    }
    return LinearFit.of(computed, applied)
        .map(fit -> new Change(applied, true, factorOf(fit)))
        .orElse(null);
  }

  private static double factorOf(LinearFit fit) {
    if (fit.isOnlyYZero()) {
      return 0;
    }
    return fit.isMultiple(ROUND_OFF) ? fit.factor() : Double.NaN;
  }
}
