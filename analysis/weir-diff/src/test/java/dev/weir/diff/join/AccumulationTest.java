package dev.weir.diff.join;

import static dev.weir.diff.result.Assessment.Conclusion.FAULT;
import static dev.weir.dump.format.TensorRole.GRADIENT;
import static dev.weir.dump.format.TensorRole.INPUT;
import static dev.weir.dump.format.TensorRole.LOSS;
import static dev.weir.dump.format.TensorRole.OUTPUT;
import static dev.weir.dump.format.TensorRole.OUTPUT_GRADIENT;
import static dev.weir.dump.format.TensorRole.PARAMETER;
import static dev.weir.dump.format.TensorRole.STATE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Comparison;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import org.junit.jupiter.api.Test;

/** The assessment of a linear model whose batch of 8 rows is divided into passes. */
class AccumulationTest {
  private static final int WIDTH = 16;
  private static final double[] WEIGHTS = new Random(1).doubles(WIDTH, -1, 1).toArray();
  private static final double[] DATA = new Random(2).doubles(8 * WIDTH, -1, 1).toArray();

  @Test
  void lossesThatAreWeightedByTheirRowsAreRoundOff() throws IOException {
    assertHarmless(assess(train(AccumulationTest::share, 2, 2, 2, 2)));
    assertHarmless(assess(train(AccumulationTest::share, 5, 2, 1)));
  }

  @Test
  void lossesThatAreNotDividedMakeTheGradientTooLarge() throws IOException {
    Assessment assessment = assess(train(_ -> 1, 2, 2, 2, 2));

    assertFault(assessment, "weight.grad", "the gradient is 4 times too large");
    assertEquals(List.of("train.py:" + LOSS), assessment.suspect().site());
  }

  @Test
  void theGradientMayBeDividedAfterBackwardButClippingIsNoDivision() throws IOException {
    assertHarmless(assess(rescaled("div")));
    assertFault(assess(rescaled("linalg_vector_norm mul")), "weight.grad", "4 times too large");
    assertFault(assess(rescaled("pow sum sqrt div mul")), "weight.grad", "4 times too large");
  }

  @Test
  void lossesThatAreDividedTwiceAreNamed() throws IOException {
    assertFault(assess(train(_ -> 1.0 / 16, 2, 2, 2, 2)), "loss", "twice");
  }

  @Test
  void aMeanOfUnequalPiecesMeansIsNamed() throws IOException {
    assertFault(assess(train(_ -> 1.0 / 3, 5, 2, 1)), "loss", "unequal numbers of rows (5, 2, 1)");
  }

  @Test
  void aLostMicroBatchIsAFaultAtTheInput() throws IOException {
    assertFault(assess(train(AccumulationTest::share, 2, 2, 2)), "input", "batches of other sizes");
  }

  @Test
  void aNoteSaysThatClippingAfterADivisionCanHideAFactor() throws IOException {
    PieceRun whole = train(AccumulationTest::share, 8);
    whole.add(
        "weight.grad.applied",
        STATE,
        new long[] {WIDTH},
        rightGradient(1),
        "linalg_vector_norm mul",
        "weight.grad");

    List<String> notes = compare(whole, rescaled("div linalg_vector_norm mul")).notes();

    assertTrue(notes.stream().anyMatch(note -> note.contains("can hide")), notes.toString());
  }

  @Test
  void microBatchesThatCountAsStepsAreNoFault() throws IOException {
    var run = new PieceRun();
    double[] gradient = new double[WIDTH];
    String[] sources = pass(withWeights(run), 0, 4, 0.5, gradient);
    run.add("weight.grad", GRADIENT, new long[] {WIDTH}, gradient, "mm", sources);
    run.endStep();
    pass(withWeights(run), 4, 4, 0.5, gradient);
    run.add("weight.grad", GRADIENT, new long[] {WIDTH}, gradient, "mm add", "weight.grad");

    assertTrue(assess(run).summary().contains("over several steps"), assess(run).summary());
  }

  @Test
  void aReductionOverRanksHidesNoSmallFault() throws IOException {
    assertHarmless(assess(reduced(1)));
    assertEquals(FAULT, assess(reduced(1.001)).conclusion());
  }

  @Test
  void aHookThatCompressesGradientsAllowsItsRoundOffAndAnyOtherIsNamed() throws IOException {
    assertHarmless(assess(hooked("fp16_compress_hook", 1.0003)));
    assertEquals(FAULT, assess(hooked("fp16_compress_hook", 1.1)).conclusion());
    assertFault(assess(hooked("powerSGD_hook", 1.0003)), "weight.grad", "`powerSGD_hook`");
  }

  @Test
  void aParameterOutsideTheWrapperIsNamed() throws IOException {
    var run = new PieceRun();
    for (int rank = 0; rank < 2; rank++) {
      double[] gradient = new double[WIDTH];
      String[] sources = pass(withWeights(run.onRank(rank)), 4 * rank, 4, 1, gradient);
      run.add("weight.grad", GRADIENT, new long[] {WIDTH}, gradient, "mm", sources);
      run.describe(true, null);
    }

    assertFault(assess(run), "weight.grad", "no wrapper manages this parameter");
  }

  @Test
  void aRankThatSkipsABackwardPassIsNamed() throws IOException {
    var run = new PieceRun();
    pass(withWeights(run), 0, 2, 0.5, new double[WIDTH]);
    pass(run, 2, 2, 0.5, new double[WIDTH]);
    forward(withWeights(run.onRank(1)), 4, 2);
    pass(run, 6, 2, 0.5, new double[WIDTH]);

    assertFault(assess(run), "loss", "fewer than 2 times on rank 1");
  }

  @Test
  void aValidationBeforeTheStepDoesNotPutItInEvalMode() throws IOException {
    PieceRun whole = train(AccumulationTest::share, 8);
    whole.describe(true, null);
    var run = new PieceRun();
    forward(withWeights(run), 0, 3);
    run.recordGradients(true);
    for (int rank = 0; rank < 2; rank++) {
      pass(rank == 0 ? run : withWeights(run.onRank(rank)), 4 * rank, 4, 1, new double[WIDTH]);
      run.describe(rank != 0, null);
    }

    assertEquals(List.of(), compare(whole, run).setup());
  }

  private static PieceRun hooked(String hook, double factor) {
    PieceRun run = reduced(factor);
    run.onRank(0).describe(true, hook);
    run.onRank(1).describe(true, hook);
    return run;
  }

  private static void forward(PieceRun run, int start, int rows) {
    double[] inputs = Arrays.copyOfRange(DATA, start * WIDTH, (start + rows) * WIDTH);
    String input = run.add("input", INPUT, new long[] {rows, WIDTH}, inputs, "");
    run.add("output", OUTPUT, new long[] {rows}, outputsOf(inputs), "mv", "weight", input);
  }

  private static double[] outputsOf(double[] inputs) {
    double[] outputs = new double[inputs.length / WIDTH];
    for (int i = 0; i < inputs.length; i++) {
      outputs[i / WIDTH] += inputs[i] * WEIGHTS[i % WIDTH];
    }
    return outputs;
  }

  private static double share(int rows) {
    return rows / 8.0;
  }

  private static void assertHarmless(Assessment assessment) {
    assertTrue(assessment.conclusion().isHarmless(), assessment.summary());
  }

  private static void assertFault(Assessment assessment, String suspect, String cause) {
    assertEquals(FAULT, assessment.conclusion(), assessment.summary());
    assertEquals(suspect, assessment.suspect().difference().name());
    assertTrue(
        assessment.suspect().explanation().contains(cause), assessment.suspect().explanation());
  }

  private static Assessment assess(PieceRun actual) throws IOException {
    return compare(train(AccumulationTest::share, 8), actual).assessment();
  }

  private static Comparison compare(PieceRun expected, PieceRun actual) throws IOException {
    CompareOptions standard = CompareOptions.STANDARD;
    var common =
        new CompareOptions(standard.tolerance(), null, List.of(), standard.names(), null, true);
    return new RunComparer(common, 1, new ReadProgress()).compare(expected.build(), actual.build());
  }

  /** Each pass's mean loss is multiplied by a weight, which depends on its number of rows. */
  private static PieceRun train(IntToDoubleFunction weight, int... pieces) {
    PieceRun run = withWeights(new PieceRun());
    double[] gradient = new double[WIDTH];
    int start = 0;
    for (int rows : pieces) {
      String[] sources = pass(run, start, rows, weight.applyAsDouble(rows), gradient);
      run.add(
          "weight.grad",
          GRADIENT,
          new long[] {WIDTH},
          gradient,
          start == 0 ? "mm" : "mm add",
          sources);
      start += rows;
    }
    return run;
  }

  private static PieceRun rescaled(String operators) {
    PieceRun run = train(_ -> 1, 2, 2, 2, 2);
    run.add(
        "weight.grad.applied",
        STATE,
        new long[] {WIDTH},
        rightGradient(1),
        operators,
        "weight.grad#4");
    return run;
  }

  private static PieceRun reduced(double factor) {
    var run = new PieceRun();
    for (int rank = 0; rank < 2; rank++) {
      String[] sources = pass(withWeights(run.onRank(rank)), 4 * rank, 4, 1, new double[WIDTH]);
      run.add(
          "weight.grad",
          GRADIENT,
          new long[] {WIDTH},
          rightGradient(factor),
          "mm allreduce",
          sources);
    }
    return run;
  }

  private static double[] rightGradient(double factor) {
    double[] gradient = new double[WIDTH];
    pass(new PieceRun(), 0, 8, factor, gradient);
    return gradient;
  }

  private static PieceRun withWeights(PieceRun run) {
    run.add("weight", PARAMETER, new long[] {WIDTH}, WEIGHTS, "");
    return run;
  }

  /** Dumps a pass whose loss is the mean square, adds to the gradient, and returns its sources. */
  private static String[] pass(
      PieceRun run, int start, int rows, double weight, double[] gradient) {
    double[] inputs = Arrays.copyOfRange(DATA, start * WIDTH, (start + rows) * WIDTH);
    double[] outputs = outputsOf(inputs);
    double[] slopes = Arrays.stream(outputs).map(each -> 2 * each * weight / rows).toArray();
    for (int i = 0; i < inputs.length; i++) {
      gradient[i % WIDTH] += inputs[i] * slopes[i / WIDTH];
    }
    double loss = Arrays.stream(outputs).map(each -> each * each).sum() * weight / rows;
    String input = run.add("input", INPUT, new long[] {rows, WIDTH}, inputs, "");
    String output = run.add("output", OUTPUT, new long[] {rows}, outputs, "mv", "weight", input);
    run.add("loss", LOSS, new long[0], new double[] {loss}, "pow mean", output);
    return new String[] {
      input, run.add(output + ".grad", OUTPUT_GRADIENT, new long[] {rows}, slopes, "mul", output)
    };
  }
}
