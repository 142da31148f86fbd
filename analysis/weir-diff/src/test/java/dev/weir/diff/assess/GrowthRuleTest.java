package dev.weir.diff.assess;

import static dev.weir.diff.assess.SimulatedRun.LENGTH;
import static dev.weir.diff.assess.SimulatedRun.WIDTH;
import static dev.weir.diff.assess.SimulatedRun.assess;
import static dev.weir.diff.assess.SimulatedRun.elements;
import static dev.weir.diff.assess.SimulatedRun.gaussian;
import static dev.weir.diff.result.Assessment.Conclusion.FAULT;
import static dev.weir.diff.result.Assessment.Conclusion.IDENTICAL;
import static dev.weir.diff.result.Assessment.Conclusion.ROUND_OFF;
import static dev.weir.diff.result.Assessment.Conclusion.UNSURE;
import static dev.weir.dump.format.TensorRole.INPUT;
import static dev.weir.dump.format.TensorRole.OUTPUT;
import static dev.weir.dump.format.TensorRole.OUTPUT_GRADIENT;
import static dev.weir.tensor.DataType.BFLOAT16;
import static dev.weir.tensor.DataType.FLOAT32;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.weir.diff.result.Assessment;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.DataType;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

class GrowthRuleTest {
  private static final double[] DATA = gaussian(1, 1);
  private static final double[] NOISE = gaussian(2, 1);

  @Test
  void equalRunsAreIdentical() throws IOException {
    assertEquals(IDENTICAL, assess(layers(FLOAT32, y -> y), layers(FLOAT32, y -> y)).conclusion());
  }

  @Test
  void aCoarserTypeIsRoundOff() throws IOException {
    Assessment assessment = assess(layers(FLOAT32, y -> y), layers(BFLOAT16, y -> y));
    assertEquals(ROUND_OFF, assessment.conclusion());
    assertNull(assessment.suspect());
    assertTrue(assessment.summary().contains("bfloat16"), assessment.summary());
    assertTrue(assessment.errors().stream().allMatch(each -> each.error() <= each.explained()));
  }

  @Test
  void aJumpIsBlamedOnItsModuleAndNotOnTheFirstTensorThatDiffers() throws IOException {
    Assessment assessment = assess(layers(FLOAT32, y -> y), layers(BFLOAT16, noise(0.1)));
    assertEquals(FAULT, assessment.conclusion());
    assertEquals("layer3", assessment.suspect().module());
    assertEquals(List.of("layer3.py:1"), assessment.suspect().site());
  }

  @Test
  void anErrorThatIsRoundOffInBfloat16IsAFaultInFloat32() throws IOException {
    assertEquals(
        ROUND_OFF, assess(layers(FLOAT32, y -> y), layers(BFLOAT16, noise(1e-3))).conclusion());
    assertEquals(FAULT, assess(layers(FLOAT32, y -> y), layers(FLOAT32, noise(1e-3))).conclusion());
  }

  @Test
  void aSmallJumpIsUnsureAndSaysWhatWouldSettleIt() throws IOException {
    Assessment assessment = assess(layers(FLOAT32, y -> y), layers(BFLOAT16, noise(0.013)));
    assertEquals(UNSURE, assessment.conclusion());
    assertEquals("layer3", assessment.suspect().module());
    assertTrue(assessment.advice().contains("float32"), assessment.advice());
  }

  @Test
  void aWrongFactorIsAFaultAtASizeAtWhichNoiseIsOnlyDoubtful() throws IOException {
    SimulatedRun scaled = layers(BFLOAT16, y -> elements(i -> 1.02 * y[i]));
    assertEquals(FAULT, assess(layers(FLOAT32, y -> y), scaled).conclusion());
  }

  @Test
  void aNanInOneRunIsAFault() throws IOException {
    SimulatedRun broken = layers(BFLOAT16, y -> elements(i -> i == 7 ? Double.NaN : y[i]));
    assertEquals("layer3", assess(layers(FLOAT32, y -> y), broken).suspect().module());
  }

  @Test
  void cancellationMagnifiesRoundOffAndIsNoFault() throws IOException {
    assertEquals(ROUND_OFF, assess(residual(FLOAT32), residual(BFLOAT16)).conclusion());
  }

  @Test
  void aReluNearZeroMayPassItsGradientInOneRunOnly() throws IOException {
    assertEquals(ROUND_OFF, assess(relu(0, 1), relu(0.01, 1)).conclusion());
    assertEquals(FAULT, assess(relu(0, 1), relu(0.01, 1.5)).conclusion());
  }

  @Test
  void masksAgreeWhateverStandsForMinusInfinity() throws IOException {
    assertEquals(
        ROUND_OFF, assess(masked(Double.NEGATIVE_INFINITY, 0), masked(-1e9, 0)).conclusion());
    assertEquals(FAULT, assess(masked(Double.NEGATIVE_INFINITY, 0), masked(-1e9, 1)).conclusion());
  }

  @Test
  void aTokenThatGoesToAnotherExpertIsNoFaultButAWrongExpertIs() throws IOException {
    assertEquals(ROUND_OFF, assess(expert(FLOAT32, 0, 1), expert(BFLOAT16, 1, 1)).conclusion());
    Assessment wrong = assess(expert(FLOAT32, 0, 1), expert(BFLOAT16, 1, 1.2));
    assertEquals(FAULT, wrong.conclusion());
    assertEquals("expert.output", wrong.suspect().difference().name());
  }

  @Test
  void aDumpWithNoLineageIsJudgedAgainstTheErrorsBefore() throws IOException {
    assertEquals(ROUND_OFF, assess(plain(FLOAT32, 0), plain(BFLOAT16, 0)).conclusion());
    assertEquals("second", assess(plain(FLOAT32, 0), plain(BFLOAT16, 0.3)).suspect().module());
  }

  @Test
  void aTensorThatOnlyOneRunHasIsUnsureUnlessWhatFollowsIsCompared() throws IOException {
    SimulatedRun withInput = layers(FLOAT32, y -> y);
    withInput.add("layer0.input.mask", INPUT, DATA, "");
    assertEquals(ROUND_OFF, assess(layers(FLOAT32, y -> y), withInput).conclusion());
    SimulatedRun withOwn = layers(FLOAT32, y -> y);
    withOwn.add("scores", DATA);
    assertEquals(UNSURE, assess(layers(FLOAT32, y -> y), withOwn).conclusion());
  }

  @Test
  void labelsInAnotherFormAreNoFaultIfTheLossAgrees() throws IOException {
    SimulatedRun expected = layers(FLOAT32, y -> y);
    SimulatedRun actual = layers(FLOAT32, y -> y);
    expected.add("loss.input.1", TensorRole.STATE, DATA, "");
    actual.add("loss.input.1", TensorRole.STATE, NOISE, "");
    assertEquals(IDENTICAL, assess(expected, actual).conclusion());
  }

  @Test
  void aLongMaskIsJudgedBeyondItsSample() throws IOException {
    assertEquals(FAULT, assess(longMask(0), longMask(-1e9)).conclusion());
  }

  @Test
  void aGradientThatHasVanishedExcusesNoOther() throws IOException {
    assertEquals(FAULT, assess(recurrent(DATA, 1), recurrent(NOISE, 1.5)).conclusion());
    assertEquals(ROUND_OFF, assess(recurrent(DATA, 1), recurrent(NOISE, 1)).conclusion());
  }

  private static SimulatedRun recurrent(double[] vanished, double factor) {
    var run = new SimulatedRun(FLOAT32, 1);
    run.add("cell.output#2.grad", OUTPUT_GRADIENT, DATA, "mm");
    run.add("cell.output.grad", OUTPUT_GRADIENT, elements(i -> 1e-45 * vanished[i]), "mm");
    double[] total = elements(i -> factor * DATA[i]);
    run.add(
        "cell.weight.grad",
        TensorRole.GRADIENT,
        total,
        "mm add",
        "cell.output#2.grad",
        "cell.output.grad");
    return run;
  }

  private static SimulatedRun longMask(double odd) {
    double[] mask = new double[1 << 18];
    Arrays.setAll(mask, i -> i % 2 == 0 ? -1e9 : 1);
    mask[(1 << 15) + 1] = odd;
    var run = new SimulatedRun(FLOAT32, 1);
    run.add("input", INPUT, mask, "triu");
    return run;
  }

  private static UnaryOperator<double[]> noise(double size) {
    return y -> elements(i -> y[i] * (1 + 1.5 * size * NOISE[i]));
  }

  /** Six elementwise layers, of which the fourth has a change. */
  private static SimulatedRun layers(DataType type, UnaryOperator<double[]> change) {
    var run = new SimulatedRun(type, 1);
    double[] x = run.add("input", INPUT, DATA, "");
    String source = "input";
    for (int layer = 0; layer < 6; layer++) {
      double[] y = Arrays.stream(x).map(value -> 1.3 * Math.tanh(value)).toArray();
      String name = "layer" + layer + ".output";
      x = run.add(name, OUTPUT, layer == 3 ? change.apply(y) : y, "tanh mul", source);
      source = name;
    }
    run.add("output", OUTPUT, x, "", source);
    return run;
  }

  /** The gradient of a loss whose prediction is within 1% of its target. */
  private static SimulatedRun residual(DataType type) {
    var run = new SimulatedRun(type, 1);
    double[] prediction = run.add("output", OUTPUT, DATA, "addmm");
    double[] gradient = elements(i -> prediction[i] - DATA[i] + 0.01 * NOISE[i]);
    run.add("output.grad", OUTPUT_GRADIENT, gradient, "custom_loss_gradient", "output");
    return run;
  }

  private static SimulatedRun relu(double error, double factor) {
    var run = new SimulatedRun(BFLOAT16, 1);
    double[] x =
        run.add("fc.output", OUTPUT, elements(i -> DATA[i] + error * NOISE[i] * 0.7), "addmm");
    double[] above = run.add("act.output.grad", OUTPUT_GRADIENT, gaussian(3, 1), "mm");
    double[] below = elements(i -> x[i] > 0 ? factor * above[i] : 0);
    run.add(
        "fc.output.grad",
        OUTPUT_GRADIENT,
        below,
        "threshold_backward",
        "fc.output",
        "act.output.grad");
    return run;
  }

  private static SimulatedRun masked(double value, int diagonal) {
    var run = new SimulatedRun(FLOAT32, 1);
    run.add("input", INPUT, elements(i -> i % WIDTH > i / WIDTH + diagonal ? value : 0), "triu");
    return run;
  }

  /** An expert that gets all the tokens but the first few. */
  private static SimulatedRun expert(DataType type, int skipped, double factor) {
    var run = new SimulatedRun(type, 1);
    double[] tokens = run.add("input", INPUT, DATA, "");
    double[] own = Arrays.copyOfRange(tokens, skipped * WIDTH, LENGTH);
    run.add("expert.input", INPUT, own, "topk nonzero index", "input");
    run.add(
        "expert.output",
        OUTPUT,
        Arrays.stream(own).map(value -> factor * value).toArray(),
        "mul",
        "expert.input");
    return run;
  }

  private static SimulatedRun plain(DataType type, double error) {
    var run = new SimulatedRun(type, 1);
    double[] x = run.add("first.output", DATA);
    run.add("second.output", elements(i -> x[i] + error * NOISE[i]));
    return run;
  }
}
