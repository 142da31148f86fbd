package dev.weir.diff.assess;

import static dev.weir.diff.assess.SimulatedRun.assess;
import static dev.weir.diff.assess.SimulatedRun.elements;
import static dev.weir.diff.assess.SimulatedRun.gaussian;
import static dev.weir.diff.result.Assessment.Conclusion.FAULT;
import static dev.weir.diff.result.Assessment.Conclusion.ROUND_OFF;
import static dev.weir.diff.result.Assessment.Conclusion.UNSURE;
import static dev.weir.tensor.DataType.BFLOAT16;
import static dev.weir.tensor.DataType.FLOAT32;
import static org.junit.jupiter.api.Assertions.assertEquals;

import dev.weir.diff.result.Assessment;
import dev.weir.tensor.DataType;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class StoredValueRuleTest {
  private static final double[] WEIGHTS = gaussian(1, 0.02);
  private static final double[] NOISE = gaussian(2, 1);

  @Test
  void aCheckpointInACoarserTypeIsRoundOff() throws IOException {
    assertEquals(
        ROUND_OFF,
        assess(file(FLOAT32, "fc.weight", WEIGHTS), file(BFLOAT16, "fc.weight", WEIGHTS))
            .conclusion());
  }

  @Test
  void valuesThatWentThroughACoarserTypeAreRoundOff() throws IOException {
    double[] rounded = new SimulatedRun(BFLOAT16, null).add("w", WEIGHTS);
    assertEquals(ROUND_OFF, compare(FLOAT32, "fc.weight", WEIGHTS, rounded));
  }

  @Test
  void aSumInAnotherOrderIsRoundOff() throws IOException {
    assertEquals(
        ROUND_OFF,
        compare(FLOAT32, "logits", WEIGHTS, elements(i -> WEIGHTS[i] + 1e-8 * NOISE[i])));
    assertEquals(
        ROUND_OFF,
        compare(BFLOAT16, "logits", WEIGHTS, elements(i -> WEIGHTS[i] + 1e-4 * NOISE[i])));
  }

  @Test
  void aSmallStepInEveryElementIsAFaultWhateverTheName() throws IOException {
    for (String name : List.of("fc.weight", "w")) {
      assertEquals(
          FAULT,
          compare(
              BFLOAT16, name, WEIGHTS, elements(i -> WEIGHTS[i] + 2e-5 * Math.signum(NOISE[i]))));
      assertEquals(
          FAULT,
          compare(
              FLOAT32, name, WEIGHTS, elements(i -> WEIGHTS[i] + 1e-7 * Math.signum(NOISE[i]))));
    }
  }

  @Test
  void aSmallUpdateOfWeightsIsAFault() throws IOException {
    assertEquals(
        FAULT, compare(FLOAT32, "fc.weight", WEIGHTS, elements(i -> WEIGHTS[i] + 1e-7 * NOISE[i])));
    assertEquals(
        FAULT,
        compare(BFLOAT16, "fc.weight", WEIGHTS, elements(i -> WEIGHTS[i] + 4e-5 * NOISE[i])));
  }

  @Test
  void aLittleWeightDecayIsAFault() throws IOException {
    assertEquals(FAULT, compare(FLOAT32, "w", WEIGHTS, elements(i -> WEIGHTS[i] * (1 - 1e-6))));
  }

  @Test
  void oneWrongElementIsAFault() throws IOException {
    assertEquals(
        FAULT, compare(FLOAT32, "fc.weight", WEIGHTS, elements(i -> i == 5 ? 1 : WEIGHTS[i])));
  }

  @Test
  void oneWrongElementDoesNotHideInAConversion() throws IOException {
    double[] damaged = elements(i -> WEIGHTS[i] + (i == 5 ? 0.002 : 0));
    assertEquals(
        FAULT,
        assess(file(FLOAT32, "fc.weight", WEIGHTS), file(BFLOAT16, "fc.weight", damaged))
            .conclusion());
    assertEquals(
        UNSURE,
        assess(file(BFLOAT16, "logits", damaged), file(FLOAT32, "logits", WEIGHTS)).conclusion());
  }

  @Test
  void aFewOppositeStepsAreUnsure() throws IOException {
    double[] drifted = elements(i -> WEIGHTS[i] + (i % 200 == 0 ? 2e-3 : 2e-9 * NOISE[i]));
    assertEquals(UNSURE, compare(FLOAT32, "fc.weight", WEIGHTS, drifted));
  }

  @Test
  void aMissingTensorIsAFaultButGivesWayToOneThatDiffers() throws IOException {
    SimulatedRun expected = file(FLOAT32, "first", NOISE);
    expected.add("second", WEIGHTS);
    expected.add("third", NOISE);
    SimulatedRun actual = file(FLOAT32, "second", WEIGHTS);
    assertEquals("first", assess(expected, actual).suspect().difference().name());
    actual.add("third", elements(i -> 2 * NOISE[i]));
    assertEquals("third", assess(expected, actual).suspect().difference().name());
  }

  private static Assessment.Conclusion compare(
      DataType type, String name, double[] expected, double[] actual) throws IOException {
    return assess(file(type, name, expected), file(type, name, actual)).conclusion();
  }

  private static SimulatedRun file(DataType type, String name, double[] values) {
    var file = new SimulatedRun(type, null);
    file.add(name, values);
    return file;
  }
}
