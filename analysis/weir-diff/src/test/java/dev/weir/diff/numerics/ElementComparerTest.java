package dev.weir.diff.numerics;

import static dev.weir.diff.Verdict.CLOSE;
import static dev.weir.diff.Verdict.DIFFERENT;
import static dev.weir.diff.Verdict.IDENTICAL;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;
import static org.assertj.core.api.Assertions.withinPercentage;

import dev.weir.diff.Diff;
import dev.weir.diff.Verdict;
import dev.weir.diff.compare.CompareOptions;
import dev.weir.diff.compare.RunComparer;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference.ErrorMetrics;
import dev.weir.diff.set.TensorSet;
import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@Tag("slow")
class ElementComparerTest {
  private static final Diff DIFF = Diff.standard();
  private static final double NAN = Double.NaN;
  private static final double INFINITY = Double.POSITIVE_INFINITY;

  /** The expected tensor is a one, so the tolerance is rtol + k. */
  @ParameterizedTest
  @CsvSource({
    "FLOAT64, 0x3FF0000000000000, 2e-7",
    "FLOAT32, 0x3F800000, 1.13e-5",
    "COMPLEX64, 0x3F800000, 1.13e-5",
    "FLOAT16, 0x3C00, 2e-3",
    "BFLOAT16, 0x3F80, 3.2e-2",
    "FLOAT8_E4M3FN, 0x38, 0.25",
    "FLOAT8_E5M2, 0x3C, 0.5"
  })
  void theCoarserTypeSetsTheTolerance(DataType type, long bits, double tolerance) {
    Tensor one = Tensor.of(type, MemorySegment.ofArray(new long[] {bits}).asSlice(0, type.bytes()));

    assertThat(DIFF.verdict(one, doubles(1))).isEqualTo(IDENTICAL);
    assertThat(DIFF.verdict(one, doubles(1 + 0.99 * tolerance))).isEqualTo(CLOSE);
    assertThat(DIFF.verdict(one, doubles(1 + 1.01 * tolerance))).isEqualTo(DIFFERENT);
    assertThat(DIFF.verdict(doubles(1 + 0.9 * tolerance), one)).isEqualTo(CLOSE);
  }

  @ParameterizedTest
  @ValueSource(doubles = {1e-310, 1e-200, 1e-12, 1, 1e200, 5e307})
  void theVerdictIsTheSameAtEveryScale(double scale) throws IOException {
    Tensor expected = doubles(scale, 2 * scale, 0);

    assertThat(DIFF.verdict(expected, doubles(scale, 2 * scale, 1e-8 * scale))).isEqualTo(CLOSE);
    ErrorMetrics wrong = metrics(CompareOptions.STANDARD, expected, doubles(-scale, -scale, 0), 1);
    assertThat(wrong.mismatched()).isEqualTo(2);
    assertThat(wrong.cosine()).isCloseTo(-3 / Math.sqrt(10), within(1e-9));
    assertThat(wrong.relativeL2()).isCloseTo(Math.sqrt(13.0 / 5), within(1e-9));
  }

  @Test
  void integersAreExactPastWhatADoubleHoldsWhateverIsAsked() {
    Tensor big = Tensor.of(new long[] {(1L << 53) + 1, Long.MAX_VALUE, -1});
    Tensor unsigned =
        Tensor.of(
            DataType.UINT64,
            MemorySegment.ofArray(new long[] {(1L << 53) + 1, Long.MAX_VALUE, -1}));

    assertThatThrownBy(
            () ->
                DIFF.tolerance(1, 1)
                    .assertClose(big, Tensor.of(new long[] {1L << 53, Long.MAX_VALUE, -1})))
        .hasMessageContaining("worst at [0]: expected 9007199254740993, actual 9007199254740992");
    assertThatThrownBy(() -> DIFF.assertClose(big, unsigned))
        .hasMessageContaining("expected -1, actual 18446744073709551615");
    assertThat(DIFF.verdict(Tensor.of(new int[] {7}), Tensor.of(new long[] {7})))
        .isEqualTo(IDENTICAL);
    assertThat(DIFF.verdict(Tensor.of(new long[] {(1L << 53) + 1}), doubles(0x1p53)))
        .isEqualTo(CLOSE);
  }

  @Test
  void infinitiesMatchBySignAndNanInItsPlaceWithAWarning() throws IOException {
    Tensor nonFinite = doubles(1, INFINITY, NAN, -INFINITY);
    Comparison same = compare(CompareOptions.STANDARD, nonFinite, nonFinite, 1);

    assertThat(same.verdict()).isEqualTo(IDENTICAL);
    assertThat(same.warnings())
        .containsExactly("both sides have NaN, which first appears in `tensor`, at [2]");
    for (Tensor other :
        List.of(
            doubles(1, -INFINITY, NAN, -INFINITY),
            doubles(1, INFINITY, 0, -INFINITY),
            doubles(NAN, INFINITY, NAN, -INFINITY),
            doubles(1, 1e308, NAN, -INFINITY),
            doubles(1.1, INFINITY, NAN, -INFINITY))) {
      assertThat(metrics(CompareOptions.STANDARD, nonFinite, other, 1).mismatched()).isOne();
    }
    assertThat(DIFF.tolerance(1e300, 1e300).verdict(doubles(1e300), doubles(NAN)))
        .isEqualTo(DIFFERENT);
  }

  @Test
  void exactComparesBitsAndTypes() {
    assertThat(DIFF.verdict(doubles(0.0), doubles(-0.0))).isEqualTo(IDENTICAL);
    assertThat(DIFF.exact().verdict(doubles(0.0), doubles(-0.0))).isEqualTo(DIFFERENT);
    assertThat(DIFF.exact().verdict(doubles(NAN, 1), doubles(NAN, 1))).isEqualTo(IDENTICAL);
    assertThat(DIFF.exact().verdict(doubles(NAN), doubles(Double.longBitsToDouble(-1))))
        .isEqualTo(DIFFERENT);
    assertThatThrownBy(() -> DIFF.exact().assertClose(doubles(1), Tensor.of(new float[] {1})))
        .hasMessageContaining("its type is float32, and should be float64");
  }

  @Test
  void numpysRuleIsAboutTheExpectedValueAndIncludesItsBound() {
    assertThat(DIFF.tolerance(0.5, 0.25).verdict(doubles(2), doubles(3.25))).isEqualTo(CLOSE);
    assertThat(DIFF.tolerance(0.5, 0.25).verdict(doubles(2), doubles(3.26))).isEqualTo(DIFFERENT);
    assertThat(DIFF.tolerance(0.5, 0).verdict(doubles(2), doubles(1))).isEqualTo(CLOSE);
    assertThat(DIFF.tolerance(0.5, 0).verdict(doubles(1), doubles(2))).isEqualTo(DIFFERENT);
    assertThatThrownBy(() -> DIFF.tolerance(NAN, 0))
        .hasMessageContaining("finite and not negative");
  }

  @Test
  void theWorstElementIsOneThatMismatches() {
    assertThatThrownBy(
            () ->
                DIFF.tolerance(0.1, 0)
                    .assertClose(
                        Tensor.of(new float[] {100, 1, 1, 1}, 2, 2),
                        Tensor.of(new float[] {105, 1, 2, 1}, 2, 2)))
        .isInstanceOf(AssertionError.class)
        .hasMessageContainingAll(
            "worst at [1, 0]: expected 1.0, actual 2.0",
            "1 of 4 elements",
            "--rtol 0.1 --atol 0.9");
  }

  @Test
  void aShapeMattersEvenWithNoElements() {
    assertThat(DIFF.verdict(Tensor.of(new float[0], 0, 2), Tensor.of(new float[0], 0, 2)))
        .isEqualTo(IDENTICAL);
    assertThatThrownBy(
            () -> DIFF.assertClose(Tensor.of(new float[0], 0, 2), Tensor.of(new float[0], 2, 0)))
        .hasMessageContaining("its shape is [2, 0], and should be [0, 2]");
  }

  /** The vector loops only screen, so on any floats they must give what a plain loop gives. */
  @Test
  void theMetricsMatchAPlainLoop() throws IOException {
    for (int seed = 0; seed < 400; seed++) {
      var random = new SplittableRandom(seed);
      double scale = Math.pow(10, random.nextInt(-30, 31));
      double noise = Math.pow(10, random.nextDouble(-8, 0.5));
      boolean relative = random.nextBoolean();
      double zeros = random.nextInt(3) * 0.45;
      float[] expected = new float[random.nextInt(1, 9_000)];
      float[] actual = new float[expected.length];
      for (int i = 0; i < expected.length; i++) {
        expected[i] = random.nextDouble() < zeros ? 0 : (float) (scale * random.nextGaussian());
        actual[i] =
            (float)
                (expected[i] + noise * random.nextGaussian() * (relative ? expected[i] : scale));
      }
      actual[random.nextInt(actual.length)] += (float) (random.nextInt(2) * 1e-4 * scale);
      checkAgainstPlainLoop(expected, actual, "seed " + seed);
    }
  }

  @Test
  void noMetricDependsOnTheNumberOfThreads() throws IOException {
    var random = new SplittableRandom(1);
    float[] expected = new float[9_000_000];
    float[] actual = new float[expected.length];
    for (int i = 0; i < expected.length; i++) {
      expected[i] = random.nextFloat();
      actual[i] = expected[i] + 1e-5f * random.nextFloat();
    }
    actual[8_999_999] = 7;
    ErrorMetrics alone =
        metrics(CompareOptions.STANDARD, Tensor.of(expected), Tensor.of(actual), 1);

    assertThat(alone.worst().index()).containsExactly(8_999_999L);
    assertThat(metrics(CompareOptions.STANDARD, Tensor.of(expected), Tensor.of(actual), 5))
        .isEqualTo(alone);
  }

  private static void checkAgainstPlainLoop(float[] expected, float[] actual, String seed)
      throws IOException {
    double[] e = Tensor.of(expected).toDoubleArray();
    double[] a = Tensor.of(actual).toDoubleArray();
    double[] d = IntStream.range(0, e.length).mapToDouble(i -> Math.abs(a[i] - e[i])).toArray();
    double atol = 1e-5 * Math.sqrt(dot(e, e) / e.length);
    ErrorMetrics found =
        metrics(CompareOptions.STANDARD, Tensor.of(expected), Tensor.of(actual), 1);

    assertThat(found.atol()).as(seed).isCloseTo(atol, withinPercentage(1e-5));
    assertThat(found.mismatched())
        .as(seed)
        .isEqualTo(
            IntStream.range(0, e.length)
                .filter(i -> d[i] > 1.3e-6 * Math.abs(e[i]) + found.atol())
                .count());
    assertThat(found.maxAbs())
        .as(seed)
        .isCloseTo(Arrays.stream(d).max().orElseThrow(), withinPercentage(2e-5));
    assertThat(found.maxRel())
        .as(seed)
        .isCloseTo(
            IntStream.range(0, e.length)
                .filter(i -> e[i] != 0)
                .mapToDouble(i -> d[i] / Math.abs(e[i]))
                .max()
                .orElse(0),
            withinPercentage(1e-4));
    assertThat(found.cosine())
        .as(seed)
        .isCloseTo(dot(e, a) / Math.sqrt(dot(e, e) * dot(a, a)), within(1e-7));
    assertThat(found.relativeL2())
        .as(seed)
        .isCloseTo(Math.sqrt(dot(d, d) / dot(e, e)), withinPercentage(1e-4));
    CompareOptions enough =
        CompareOptions.STANDARD.with(new Tolerance.Fixed(found.rtol(), found.passingAtol()));
    assertThat(metrics(enough, Tensor.of(expected), Tensor.of(actual), 1).mismatched())
        .as(seed)
        .isZero();
    if (found.passingAtol() > 0) {
      CompareOptions less =
          CompareOptions.STANDARD.with(
              new Tolerance.Fixed(found.rtol(), 0.9 * found.passingAtol()));
      assertThat(metrics(less, Tensor.of(expected), Tensor.of(actual), 1).mismatched())
          .as(seed)
          .isPositive();
    }
  }

  private static double dot(double[] one, double[] other) {
    return IntStream.range(0, one.length).mapToDouble(i -> one[i] * other[i]).sum();
  }

  private static Tensor doubles(double... values) {
    return Tensor.of(values);
  }

  private static ErrorMetrics metrics(
      CompareOptions options, Tensor expected, Tensor actual, int threads) throws IOException {
    return compare(options, expected, actual, threads).tensors().getFirst().outcome().metrics();
  }

  private static Comparison compare(
      CompareOptions options, Tensor expected, Tensor actual, int threads) throws IOException {
    return new RunComparer(options, threads, new ReadProgress())
        .compare(
            TensorSet.of("e", (StoredTensor) expected), TensorSet.of("a", (StoredTensor) actual));
  }

  @Test
  void aComplexNumberWhoseMagnitudeOverflowsDoesNotPassEverything() {
    Tensor huge =
        Tensor.of(DataType.COMPLEX128, MemorySegment.ofArray(new double[] {1.5e308, 1.5e308}));
    Tensor other =
        Tensor.of(DataType.COMPLEX128, MemorySegment.ofArray(new double[] {1.5e308, 1e308}));

    assertThat(Diff.standard().verdict(huge, other)).isEqualTo(Verdict.DIFFERENT);
  }
}
