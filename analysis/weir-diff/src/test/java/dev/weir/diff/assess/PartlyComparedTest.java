package dev.weir.diff.assess;

import static dev.weir.diff.assess.SimulatedRun.WIDTH;
import static dev.weir.diff.assess.SimulatedRun.assess;
import static dev.weir.diff.assess.SimulatedRun.elements;
import static dev.weir.diff.assess.SimulatedRun.gaussian;
import static dev.weir.diff.result.Assessment.Conclusion.FAULT;
import static dev.weir.diff.result.Assessment.Conclusion.ROUND_OFF;
import static dev.weir.diff.result.Assessment.Conclusion.UNSURE;
import static dev.weir.dump.format.TensorRole.GRADIENT;
import static dev.weir.dump.format.TensorRole.INPUT;
import static dev.weir.dump.format.TensorRole.LOSS;
import static dev.weir.dump.format.TensorRole.OUTPUT;
import static dev.weir.dump.format.TensorRole.PARAMETER;
import static dev.weir.tensor.DataType.BFLOAT16;
import static dev.weir.tensor.DataType.FLOAT32;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.weir.diff.result.Assessment;
import dev.weir.tensor.DataType;
import java.io.IOException;
import java.util.Arrays;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.Test;

/** What was compared only in part does not pass as round-off. */
class PartlyComparedTest {
  private static final double[] VALUES = gaussian(1, 1);
  private static final double[] OTHERS = gaussian(2, 1);
  private static final double[] NOISE = gaussian(3, 1);

  @Test
  void aModelOutputThatOnlyOneRunHasIsUnsure() throws IOException {
    SimulatedRun both = model();
    both.add("output.boxes", OUTPUT, OTHERS, "sigmoid", "fc.output");

    Assessment assessment = assess(both, model());

    assertEquals(UNSURE, assessment.conclusion());
    assertTrue(assessment.summary().contains("`output.boxes`"), assessment.summary());
  }

  @Test
  void aLoneOutputIsHarmlessIfItIsACopyOrFeedsTheLoss() throws IOException {
    SimulatedRun verbose = model();
    verbose.add("output.hidden", OUTPUT, VALUES, "", "fc.output");
    verbose.add("output.penalty", OUTPUT, OTHERS, "abs", "fc.output");
    verbose.add("loss", LOSS, NOISE, "mean", "output.penalty");
    SimulatedRun plain = model();
    plain.add("loss", LOSS, NOISE, "abs mean", "fc.output");

    assertEquals(ROUND_OFF, assess(verbose, plain).conclusion());
  }

  @Test
  void gradientsVouchForAnOutputOfAnotherShapeOnlyIfTheyFollowFromIt() throws IOException {
    Assessment unused = assess(trained(64, "output.logits"), trained(32, "output.logits"));
    assertEquals(FAULT, unused.conclusion());
    assertEquals("output.boxes", unused.suspect().difference().name());

    assertEquals(
        ROUND_OFF, assess(trained(64, "output.boxes"), trained(32, "output.boxes")).conclusion());
  }

  @Test
  void anExpertNoneOfWhoseRowsMatchIsUnsure() throws IOException {
    SimulatedRun reference = mixture(FLOAT32, VALUES, 20);
    assertEquals(ROUND_OFF, assess(reference, mixture(BFLOAT16, VALUES, 19)).conclusion());

    Assessment assessment = assess(reference, mixture(BFLOAT16, OTHERS, 19));
    assertEquals(UNSURE, assessment.conclusion());
    assertEquals("expert.input", assessment.suspect().difference().name());
  }

  @Test
  void aHandWrittenUpdateThatIsSlightlyTooLargeIsAFault() throws IOException {
    SimulatedRun reference = byHand(true, FLOAT32, i -> OTHERS[i]);
    assertEquals(ROUND_OFF, assess(reference, byHand(true, BFLOAT16, i -> OTHERS[i])).conclusion());

    Assessment assessment = assess(reference, byHand(true, BFLOAT16, i -> 1.08 * OTHERS[i]));
    assertEquals(FAULT, assessment.conclusion());
    assertTrue(assessment.summary().contains("1.08"), assessment.summary());
  }

  @Test
  void aHandWrittenUpdateWithASmallExtraTermIsUnsure() throws IOException {
    SimulatedRun decayed = byHand(true, BFLOAT16, i -> OTHERS[i] + 0.09 * VALUES[i]);
    assertEquals(UNSURE, assess(byHand(true, FLOAT32, i -> OTHERS[i]), decayed).conclusion());
  }

  @Test
  void anAverageThatMovesHalfAsFarAgainIsAFault() throws IOException {
    SimulatedRun reference = byHand(false, FLOAT32, i -> OTHERS[i]);
    assertEquals(
        ROUND_OFF, assess(reference, byHand(false, BFLOAT16, i -> OTHERS[i])).conclusion());
    assertEquals(
        FAULT, assess(reference, byHand(false, BFLOAT16, i -> 1.5 * OTHERS[i])).conclusion());
  }

  private static SimulatedRun model() {
    var run = new SimulatedRun(FLOAT32, 1);
    run.add("fc.output", OUTPUT, VALUES, "addmm");
    run.add("output.logits", OUTPUT, VALUES, "", "fc.output");
    return run;
  }

  private static SimulatedRun trained(int boxes, String outputInLoss) {
    SimulatedRun run = model();
    run.add("output.boxes", OUTPUT, Arrays.copyOf(OTHERS, boxes * WIDTH), "sigmoid", "fc.output");
    run.add("loss", LOSS, NOISE, "mean", outputInLoss);
    run.add("fc.weight.grad", GRADIENT, NOISE, "mm");
    return run;
  }

  private static SimulatedRun mixture(DataType type, double[] routed, int rows) {
    var run = new SimulatedRun(type, 1);
    run.add("input", INPUT, VALUES, "");
    run.add("expert.input", INPUT, Arrays.copyOf(routed, rows * WIDTH), "topk index", "input");
    run.add("output", OUTPUT, VALUES, "add", "input");
    return run;
  }

  /** Two steps of float32 weights. A 16-bit activation's error is larger than their updates. */
  private static SimulatedRun byHand(
      boolean withGradient, DataType activations, IntToDoubleFunction step) {
    var run = new SimulatedRun(FLOAT32, 1);
    run.add("fc.weight", PARAMETER, VALUES, "");
    run.addInType(activations, "fc.output", OUTPUT, NOISE, "mm", "fc.weight");
    if (withGradient) {
      run.add("fc.weight.grad", GRADIENT, OTHERS, "mm");
    }
    run.nextStep();
    run.add("fc.weight", PARAMETER, elements(i -> VALUES[i] - 1e-3 * step.applyAsDouble(i)), "sub");
    return run;
  }
}
