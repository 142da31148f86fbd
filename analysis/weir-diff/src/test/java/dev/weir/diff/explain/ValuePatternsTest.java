package dev.weir.diff.explain;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.diff.Verdict;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Provenance;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A pattern is recognised through round-off, and none is seen in unrelated values. */
class ValuePatternsTest {
  private static final int N = 12;
  private static final int[] SHUFFLE = {3, 7, 0, 11, 5, 1, 9, 2, 10, 6, 4, 8};

  private final Random random = new Random(1);
  private final double[] x = random.doubles(N * N).map(value -> value - 0.5).toArray();

  private interface Element {
    double at(int row, int column);
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, 0.008})
  void patternsOfAMatrix(double roundOff) throws IOException {
    assertThat(pattern(roundOff, (r, c) -> at(SHUFFLE[r], c)))
        .isEqualTo("has the same rows in another order");
    assertThat(pattern(roundOff, (r, c) -> at(r, SHUFFLE[c])))
        .isEqualTo("has the same columns in another order");
    assertThat(pattern(roundOff, (r, c) -> at(r, (c + 4) % N)))
        .isEqualTo("has the same columns in another order, as 3 blocks of 4");
    assertThat(pattern(roundOff, (r, c) -> at(r, (c + 5) % N)))
        .isEqualTo("has the same columns in another order, as 2 blocks");
    assertThat(pattern(roundOff, (r, c) -> at(r - (r % 6) + (r % 3) * 2 + (r % 6 / 3), c)))
        .isEqualTo("has the same rows interleaved in another way, within each group of 6");
    assertThat(pattern(roundOff, (r, c) -> at(N - 1 - r, c)))
        .isEqualTo("has the same rows in reverse order");
    assertThat(pattern(roundOff, (r, c) -> c == 0 ? 0 : at(r, c - 1)))
        .isEqualTo("has the same columns shifted by one toward the end");
    assertThat(pattern(roundOff, (r, c) -> at((r + 1) % N, c)))
        .isEqualTo("has the same rows shifted by one toward the start");
    assertThat(pattern(roundOff, (r, c) -> at(c, r))).isEqualTo("is transposed");
    assertThat(pattern(roundOff, (r, c) -> at(r, c) / 4))
        .isEqualTo("is the expected tensor times 0.25");
    assertThat(pattern(roundOff, (r, c) -> at(r, c) - 3))
        .isEqualTo("is the expected tensor minus 3");
    assertThat(pattern(roundOff, (_, _) -> 0)).isEqualTo("is all zeros");
  }

  @Test
  void nothingIsSeenInRoundOffOrInOneWrongRow() throws IOException {
    assertThat(pattern(0.008, this::at)).isEmpty();
    assertThat(pattern(0, (r, c) -> r == 5 ? 0 : at(r, c))).isEmpty();
    assertThat(pattern(0, (r, c) -> r == 5 ? Double.NaN : at(r, c))).isEmpty();
    assertThat(pattern(0, (r, c) -> at(r == 3 ? 4 : SHUFFLE[r], c))).isEmpty();
  }

  @Test
  void unrelatedSamplesOfOneDistributionDoNotMatchByChance() throws IOException {
    for (long length : new long[] {8, 64, 2000, 20_000}) {
      for (int trial = 0; trial < (length < 100 ? 200 : 1); trial++) {
        assertThat(
                pattern(
                    floats(_ -> random.nextDouble(), length),
                    floats(_ -> random.nextDouble(), length)))
            .isEmpty();
      }
    }
    TensorEntry.Elements rankOne = floats(i -> x[i % 16] * Math.sin(i >> 4), 1000, 16);
    assertThat(pattern(rankOne, floats(i -> x[i % 16] * Math.sin(3 * (i >> 4)), 1000, 16)))
        .isEmpty();
  }

  @Test
  void axesThatMovedAreRecognisedThoughTheShapesDiffer() throws IOException {
    assertThat(pattern(floats(i -> x[i], 3, 5), floats(i -> x[i % 3 * 5 + i / 3], 5, 3)))
        .isEqualTo("is transposed");
    assertThat(pattern(floats(i -> x[i], 3, 5), floats(i -> x[i], 5, 3))).isEmpty();
    assertThat(pattern(floats(i -> x[i], 3, 4, 5), floats(i -> x[i % 3 * 20 + i / 3], 4, 5, 3)))
        .isEqualTo("has its axis 0 moved to position 2");
  }

  @Test
  void integersMustMatchExactly() throws IOException {
    assertThat(pattern(longs(5, 1, 7, 7, 2, 0), longs(0, 5, 1, 7, 7, 2)))
        .isEqualTo("has the same elements shifted by one toward the end");
    assertThat(pattern(longs(0, 1, 2, 3, 4), longs(1, 2, 3, 4, 5)))
        .isEqualTo("is the expected tensor plus 1");
    assertThat(pattern(longs(5000, 100, 7000, 900), longs(900, 7000, 5001, 100))).isEmpty();
  }

  @Test
  void statisticsShowAFactorAndAnotherOrder() throws IOException {
    TensorEntry.Numeric expected = floats(i -> x[i], N, N).statistics(_ -> {});

    assertThat(pattern(expected, floats(i -> 2 * x[i], N, N).statistics(_ -> {})))
        .isEqualTo("is the expected tensor times 2");
    assertThat(pattern(expected, floats(i -> at(i % N, i / N), N, N).statistics(_ -> {})))
        .isEqualTo("has the same values in another order");
    assertThat(pattern(expected, floats(i -> i == 3 ? 0 : x[i], N, N).statistics(_ -> {})))
        .isEmpty();
  }

  @Test
  void valuesWhoseSquaredDistancesOverflowShowNoRearrangement() throws IOException {
    double[] other = random.doubles(N * N).map(value -> value - 0.5).toArray();

    assertThat(pattern(floats(i -> 3e151 * x[i], N, N), floats(i -> 3e151 * other[i], N, N)))
        .isEmpty();
  }

  private double at(int row, int column) {
    return x[row * N + column];
  }

  private String pattern(double roundOff, Element actual) throws IOException {
    return pattern(
        floats(i -> x[i], N, N),
        floats(i -> actual.at(i / N, i % N) * (1 + roundOff * (random.nextDouble() - 0.5)), N, N));
  }

  private static String pattern(TensorEntry.Content expected, TensorEntry.Content actual)
      throws IOException {
    var position = new TensorEntry.RunPosition(1, 0, 0);
    var pair =
        new Difference(
            position,
            new TensorEntry("t", position, expected, Provenance.NONE),
            new TensorEntry("t", position, actual, Provenance.NONE),
            Difference.Outcome.of(Verdict.DIFFERENT, null));
    return ValuePatterns.find(pair).map(ValuePattern::predicate).orElse("");
  }

  private static TensorEntry.Elements floats(IntToDoubleFunction element, long... shape) {
    int length = (int) Arrays.stream(shape).reduce(1, Math::multiplyExact);
    double[] values = IntStream.range(0, length).mapToDouble(element).toArray();
    return new TensorEntry.Elements(
        StoredTensor.inMemory(
            DataType.FLOAT64, Arrays.stream(shape).boxed().toList(), MemorySegment.ofArray(values)),
        null);
  }

  private static TensorEntry.Elements longs(long... values) {
    return new TensorEntry.Elements(
        StoredTensor.inMemory(
            DataType.INT64, List.of((long) values.length), MemorySegment.ofArray(values)),
        null);
  }
}
