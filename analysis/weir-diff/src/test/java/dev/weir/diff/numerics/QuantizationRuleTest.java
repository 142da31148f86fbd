package dev.weir.diff.numerics;

import static dev.weir.diff.Verdict.CLOSE;
import static dev.weir.diff.Verdict.DIFFERENT;
import static dev.weir.diff.Verdict.IDENTICAL;
import static dev.weir.diff.result.Assessment.Conclusion.FAULT;
import static dev.weir.diff.result.Assessment.Conclusion.ROUND_OFF;
import static dev.weir.diff.result.Assessment.Conclusion.UNSURE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Assessment.Conclusion;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference.Outcome;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Dequantizer;
import dev.weir.tensor.data.NarrowType;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

class QuantizationRuleTest {
  private static final int COLUMNS = 100;
  private static final float STEP = 1 / 127f;

  /** Ten rows of values between -1 and 1. */
  private final float[] source = uniform(10 * COLUMNS);

  @Test
  void scalesApplyAlongAnAxisOrToBlocksOfWhichTheLastMayBeShort() {
    StoredTensor codes = bytes(DataType.INT8, 1, 2, 3, 4, 5, 6);
    StoredTensor matrix = codes.reinterpreted(DataType.INT8, List.of(2L, 3L));
    StoredTensor zeroPoints = bytes(DataType.INT8, 0, 1, 2);

    assertThat(valuesOf(Dequantizer.perAxis(matrix, vector(1, 10, 100), zeroPoints, -1)))
        .containsExactly(1, 10, 100, 4, 40, 400);
    assertThat(valuesOf(Dequantizer.perBlock(matrix, vector(1, 10, 2, 20), null, 1, 2)))
        .containsExactly(1, 2, 30, 8, 10, 120);
    assertThatThrownBy(() -> Dequantizer.perAxis(matrix, vector(1, 2, 3), null, 0))
        .hasMessage("int8 [2, 3] needs 2 scales, and has float32 [3]");
  }

  @Test
  void halfAStepIsExplainedAndTwoStepsAreNot() throws IOException {
    StoredTensor quantized = quantize(source, STEP);
    assertJudged(matrix(source), quantized, CLOSE, ROUND_OFF);
    assertJudged(quantized, matrix(source), CLOSE, ROUND_OFF);

    source[203] -= 2 * STEP;
    Outcome outcome = assertJudged(matrix(source), quantized, DIFFERENT, FAULT);
    assertThat(outcome.metrics().mismatched()).isEqualTo(1);
    assertThat(outcome.metrics().worst().index()).containsExactly(2L, 3L);
    assertThat(
            assertJudged(matrix(source).transposed(), quantized.transposed(), DIFFERENT, FAULT)
                .metrics()
                .worst()
                .index())
        .containsExactly(3L, 2L);
  }

  @Test
  void clippingIsAcceptedOnlyWithinReasonAndIsReported() throws IOException {
    source[5] = 1.5f;
    Comparison little = compare(new Tolerance.ByType(), matrix(source), quantize(source, STEP));
    assertThat(little.verdict()).isEqualTo(CLOSE);
    assertThat(little.notes())
        .contains("the quantized range clips 1 element of `tensor`, which is accepted");

    source[5] = 2.5f;
    assertJudged(matrix(source), quantize(source, STEP), DIFFERENT, UNSURE);

    source[5] = 10;
    assertJudged(matrix(source), quantize(source, STEP), DIFFERENT, FAULT);

    source[5] = 0;
    assertThat(assertJudged(matrix(source), quantize(source, STEP / 2), DIFFERENT, UNSURE).reason())
        .startsWith("the range of qint8 clips");
  }

  @Test
  void aStepThatErasesItsRowExplainsNothing() throws IOException {
    float[] scales = new float[10];
    Arrays.fill(scales, STEP);
    scales[4] = 0.01f;
    for (int i = 4 * COLUMNS; i < 5 * COLUMNS; i++) {
      source[i] /= 1000;
    }

    assertThat(assertJudged(matrix(source), quantize(source, scales), DIFFERENT, FAULT).reason())
        .startsWith("a step of 0.01 is too coarse for values of at most");
    assertJudged(matrix(source), quantize(source, 1000), DIFFERENT, FAULT);
  }

  @Test
  void aBiasMayBeSmallerThanItsStep() throws IOException {
    var codes =
        StoredTensor.inMemory(
            DataType.INT32, List.of(2L), MemorySegment.ofArray(new int[] {0, 900}));
    StoredTensor bias = Dequantizer.perAxis(codes, vector(1e-4f, 1e-4f), null, 0).values("int32");

    assertJudged(vector(4e-5f, 0.09f), bias, CLOSE, ROUND_OFF);
    assertJudged(vector(4e-4f, 0.09f), bias, DIFFERENT, FAULT);
  }

  @Test
  void aCastToFnuzIsJudgedByItsSteps() throws IOException {
    StoredTensor oneAndSmallest = bytes(DataType.FLOAT8_E4M3FNUZ, 64, 1);
    assertJudged(vector(1.06f, 0.0014f), oneAndSmallest, CLOSE, ROUND_OFF);
    assertJudged(vector(1.11f, 0.0014f), oneAndSmallest, DIFFERENT, FAULT);
    assertJudged(bytes(DataType.FLOAT8_E4M3FNUZ, 1), vector(0.0014f), CLOSE, ROUND_OFF);
  }

  @Test
  void aReorderedViewIsScannedInOneChunk() {
    StoredTensor quantized = quantize(source, STEP);
    assertThat(quantized.isSeekable()).isTrue();
    assertThat(quantized.transposed().isSeekable()).isFalse();
  }

  @Test
  void oneQuantizationOnBothSidesMustHaveEqualCodes() throws IOException {
    StoredTensor quantized = quantize(source, STEP);
    assertJudged(quantized, quantize(source, STEP), IDENTICAL, Conclusion.IDENTICAL);
    assertJudged(quantized, quantize(source, 1.3f * STEP), DIFFERENT, UNSURE);

    source[7] = source[7] > 0 ? -0.5f : 0.5f;
    assertJudged(quantized, quantize(source, STEP), DIFFERENT, FAULT);
  }

  @Test
  void narrowFloatsMatchWhatRoundsToThemButNoOtherCode() throws IOException {
    StoredTensor float4 = NarrowType.FLOAT4_E2M1FN.onePerByte(bytes(DataType.UINT8, 1, 6, 15));
    assertJudged(vector(0.7f, 4.9f, -6.5f), float4, CLOSE, ROUND_OFF);
    assertJudged(vector(1.2f, 4.9f, -6.5f), float4, DIFFERENT, FAULT);
    assertJudged(
        NarrowType.FLOAT4_E2M1FN.onePerByte(bytes(DataType.UINT8, 2, 6, 15)),
        float4,
        DIFFERENT,
        FAULT);

    for (DataType type :
        List.of(DataType.FLOAT8_E4M3FNUZ, DataType.FLOAT8_E5M2FNUZ, DataType.FLOAT8_E8M0FNU)) {
      assertJudged(bytes(type, 64, 100), bytes(type, 65, 100), DIFFERENT, FAULT);
    }
    assertJudged(vector(1.2f, 3.5f), bytes(DataType.FLOAT8_E8M0FNU, 127, 129), CLOSE, ROUND_OFF);
  }

  @Test
  void theUsersToleranceDecidesTheVerdictButNotTheAssessment() throws IOException {
    StoredTensor quantized = quantize(source, STEP);
    Comparison tight = compare(new Tolerance.Fixed(0, STEP / 4), matrix(source), quantized);
    assertThat(tight.verdict()).isEqualTo(DIFFERENT);
    assertThat(tight.assessment().conclusion()).isEqualTo(ROUND_OFF);
    assertThat(compare(new Tolerance.Bits(), matrix(source), quantized).verdict())
        .isEqualTo(DIFFERENT);
    double[] values = quantized.toDoubleArray();
    float[] dequantized = new float[values.length];
    IntStream.range(0, values.length).forEach(i -> dequantized[i] = (float) values[i]);
    assertThat(compare(new Tolerance.Bits(), matrix(dequantized), quantized).verdict())
        .isEqualTo(Verdict.IDENTICAL);

    source[3] /= 2;
    Comparison loose = compare(new Tolerance.Fixed(0, 1), matrix(source), quantized);
    assertThat(loose.verdict()).isEqualTo(CLOSE);
    assertThat(loose.assessment().conclusion()).isEqualTo(FAULT);
  }

  @Test
  void aSecondGoodRunWidensTheBound() throws IOException {
    TensorEntry quantized = entry(quantize(source, STEP));
    source[3] -= 3 * STEP;
    float[] other = source.clone();
    other[9] += STEP;

    try (var executor = new OrderedExecutor(1)) {
      var comparer = new PairComparer(new Tolerance.ByType(), executor, new ReadProgress());
      TensorEntry expected = entry(matrix(source));
      assertThat(comparer.compare(expected, quantized, null).verdict()).isEqualTo(DIFFERENT);
      assertThat(comparer.compare(expected, quantized, entry(matrix(other))).verdict())
          .isEqualTo(CLOSE);
    }
  }

  @Test
  @Tag("slow")
  void theResultDoesNotDependOnTheNumberOfThreads() throws IOException {
    float[] large = uniform(43_000 * COLUMNS);
    StoredTensor quantized = quantize(large, STEP);
    large[1] = 5;
    large[large.length - 1] = 9;
    var outcomes = new Outcome[2];
    for (int i = 0; i < outcomes.length; i++) {
      try (var executor = new OrderedExecutor(1 + 2 * i)) {
        outcomes[i] =
            new PairComparer(new Tolerance.ByType(), executor, new ReadProgress())
                .compare(entry(matrix(large)), entry(quantized), null);
      }
    }

    assertThat(outcomes[1]).isEqualTo(outcomes[0]);
    assertThat(outcomes[0].metrics().mismatched()).isEqualTo(2);
    assertThat(outcomes[0].metrics().worst().index()).containsExactly(42_999L, 99L);
  }

  private static Outcome assertJudged(
      StoredTensor expected, StoredTensor actual, Verdict verdict, Conclusion conclusion)
      throws IOException {
    Comparison result = compare(new Tolerance.ByType(), expected, actual);
    assertThat(result.verdict()).as(result.assessment().summary()).isEqualTo(verdict);
    assertThat(result.assessment().conclusion()).isEqualTo(conclusion);
    return outcomeOf(result);
  }

  private static Comparison compare(Tolerance tolerance, StoredTensor expected, StoredTensor actual)
      throws IOException {
    return new RunComparer(CompareOptions.STANDARD.with(tolerance), 1, new ReadProgress())
        .compare(TensorSet.of("e", expected), TensorSet.of("a", actual));
  }

  private static Outcome outcomeOf(Comparison comparison) {
    return comparison.tensors().getFirst().outcome();
  }

  private static TensorEntry entry(StoredTensor tensor) {
    return TensorSet.of("tensor", tensor).entries().getFirst();
  }

  /** Quantizes to int8, with one scale or with one for each row. */
  private static StoredTensor quantize(float[] values, float... scales) {
    byte[] bytes = new byte[values.length];
    for (int i = 0; i < bytes.length; i++) {
      float scale = scales[i / COLUMNS % scales.length];
      bytes[i] = (byte) Math.clamp(Math.round(values[i] / scale), -128, 127);
    }
    var codes =
        StoredTensor.inMemory(DataType.INT8, matrix(values).shape(), MemorySegment.ofArray(bytes));
    return (scales.length == 1
            ? Dequantizer.perTensor(codes, vector(scales), null)
            : Dequantizer.perAxis(codes, vector(scales), null, 0))
        .values("qint8");
  }

  private static double[] valuesOf(Dequantizer dequantizer) {
    return dequantizer.values("int8").toDoubleArray();
  }

  private static float[] uniform(int length) {
    var random = new SplittableRandom(3);
    float[] values = new float[length];
    for (int i = 0; i < length; i++) {
      values[i] = random.nextFloat(-1, 1);
    }
    return values;
  }

  private static StoredTensor matrix(float[] values) {
    return vector(values)
        .reinterpreted(DataType.FLOAT32, List.of((long) values.length / COLUMNS, (long) COLUMNS));
  }

  private static StoredTensor vector(float... values) {
    return StoredTensor.inMemory(
        DataType.FLOAT32, List.of((long) values.length), MemorySegment.ofArray(values));
  }

  private static StoredTensor bytes(DataType type, int... codes) {
    byte[] bytes = new byte[codes.length];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) codes[i];
    }
    return StoredTensor.inMemory(type, List.of((long) bytes.length), MemorySegment.ofArray(bytes));
  }
}
