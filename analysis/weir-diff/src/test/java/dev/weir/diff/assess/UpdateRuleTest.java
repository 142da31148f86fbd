package dev.weir.diff.assess;

import static dev.weir.diff.assess.SimulatedRun.assess;
import static dev.weir.diff.assess.SimulatedRun.elements;
import static dev.weir.diff.assess.SimulatedRun.gaussian;
import static dev.weir.diff.result.Assessment.Conclusion.FAULT;
import static dev.weir.diff.result.Assessment.Conclusion.ROUND_OFF;
import static dev.weir.diff.result.Assessment.Conclusion.UNSURE;
import static dev.weir.dump.format.TensorRole.GRADIENT;
import static dev.weir.dump.format.TensorRole.PARAMETER;
import static dev.weir.dump.format.TensorRole.UPDATED;
import static dev.weir.tensor.DataType.BFLOAT16;
import static dev.weir.tensor.DataType.FLOAT32;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.weir.diff.result.Assessment;
import dev.weir.tensor.DataType;
import java.io.IOException;
import java.util.Arrays;
import org.junit.jupiter.api.Test;

class UpdateRuleTest {
  private static final double[] WEIGHTS = gaussian(1, 0.02);
  private static final double[] GRADIENTS = gaussian(2, 0.01);
  private static final double[] NOISE = gaussian(3, 1);

  @Test
  void adamMayStepTheOtherWayWhereAGradientIsNearZero() throws IOException {
    Assessment assessment = assess(adam(FLOAT32, 1e-3, 0), adam(BFLOAT16, 1e-3, 5e-5));
    assertEquals(ROUND_OFF, assessment.conclusion());
    assertTrue(assessment.errors().getLast().error() > 0.05);
  }

  @Test
  void aDoubledLearningRateIsAFaultThoughTheWeightsAreClose() throws IOException {
    Assessment assessment = assess(adam(BFLOAT16, 2e-5, 0), adam(BFLOAT16, 4e-5, 0));
    assertEquals(FAULT, assessment.conclusion());
    assertEquals(Assessment.Phase.UPDATE, assessment.suspect().phase());
    assertTrue(assessment.suspect().difference().verdict().agrees());
  }

  @Test
  void aSlightlyLargerStepShowsAmongTheFlippedOnes() throws IOException {
    assertEquals(FAULT, assess(adam(FLOAT32, 1e-3, 0), adam(FLOAT32, 1.01e-3, 5e-9)).conclusion());
  }

  @Test
  void anUpdateThatIsLostIsAFaultEvenIfEachStepIsOneUnitInTheLastPlace() throws IOException {
    assertEquals(FAULT, assess(nudged(1), nudged(0)).conclusion());
  }

  @Test
  void anUpdateTooSmallForTheTypeIsRoundOff() throws IOException {
    assertEquals(ROUND_OFF, assess(adam(FLOAT32, 2e-5, 0), adam(BFLOAT16, 2e-5, 0)).conclusion());
  }

  @Test
  void aParameterThatOnlyOneRunUpdatesIsAFault() throws IOException {
    SimulatedRun trained = adam(FLOAT32, 1e-3, 0);
    SimulatedRun frozen = adam(FLOAT32, 1e-3, 0);
    trained.add("head.weight", PARAMETER, WEIGHTS, "");
    frozen.add("head.weight", PARAMETER, WEIGHTS, "");
    trained.add("head.weight.updated", UPDATED, GRADIENTS, "add", "head.weight");
    assertEquals("head.weight.updated", assess(trained, frozen).suspect().difference().name());
  }

  @Test
  void aWrongUpdateOfOneRowOfALargeTableIsAFault() throws IOException {
    assertEquals(FAULT, assess(table(1e-3), table(2e-3)).conclusion());
  }

  @Test
  void anotherNumberOfBackwardPassesIsUnsureInADumpWithNoRoles() throws IOException {
    SimulatedRun whole = new SimulatedRun(FLOAT32, 1);
    whole.add("loss", WEIGHTS);
    SimulatedRun accumulated = new SimulatedRun(FLOAT32, 1);
    accumulated.add("loss", NOISE);
    accumulated.add("loss#2", NOISE);
    Assessment assessment = assess(whole, accumulated);
    assertEquals(UNSURE, assessment.conclusion());
    assertTrue(assessment.summary().contains("accumulation"), assessment.summary());
  }

  private static SimulatedRun nudged(int units) {
    var run = new SimulatedRun(BFLOAT16, 1);
    double[] weights = run.add("fc.weight", PARAMETER, WEIGHTS, "");
    run.add("fc.weight.grad", GRADIENT, GRADIENTS, "mm");
    double[] updated = elements(i -> weights[i] - units * RoundingFormat.BFLOAT16.ulp(weights[i]));
    run.add("fc.weight.updated", UPDATED, updated, "add", "fc.weight", "fc.weight.grad");
    return run;
  }

  /** A table of which a step changes one row, far from where a sample would look. */
  private static SimulatedRun table(double rate) {
    var run = new SimulatedRun(FLOAT32, 1);
    double[] weights = new double[1 << 18];
    Arrays.setAll(weights, i -> WEIGHTS[i % WEIGHTS.length]);
    double[] gradients = new double[weights.length];
    Arrays.fill(gradients, 1 << 15, (1 << 15) + SimulatedRun.WIDTH, 1);
    double[] updated = new double[weights.length];
    Arrays.setAll(updated, i -> weights[i] - rate * gradients[i]);
    run.add("table.weight", PARAMETER, weights, "");
    run.add("table.weight.grad", GRADIENT, gradients, "embedding_dense_backward");
    run.add("table.weight.updated", UPDATED, updated, "add", "table.weight", "table.weight.grad");
    return run;
  }

  /** Adam's first step, which is the learning rate against the gradient's sign. */
  private static SimulatedRun adam(DataType type, double rate, double gradientError) {
    var run = new SimulatedRun(type, 1);
    double[] weights = run.add("fc.weight", PARAMETER, WEIGHTS, "");
    double[] gradients =
        run.add(
            "fc.weight.grad",
            GRADIENT,
            elements(i -> GRADIENTS[i] + gradientError * NOISE[i]),
            "mm");
    double[] updated = elements(i -> weights[i] - rate * Math.signum(gradients[i]));
    run.add(
        "fc.weight.updated", UPDATED, updated, "lerp sqrt addcdiv", "fc.weight", "fc.weight.grad");
    return run;
  }
}
