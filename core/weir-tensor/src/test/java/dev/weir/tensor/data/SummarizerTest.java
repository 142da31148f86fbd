package dev.weir.tensor.data;

import static dev.weir.tensor.data.TestTensors.doubles;
import static dev.weir.tensor.data.TestTensors.floats;
import static dev.weir.tensor.data.TestTensors.longs;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SummarizerTest {
  /** The PyTorch hook's tests hold its code to the same numbers. */
  @Test
  void theSketchIsTheOneThatPythonComputes() throws IOException {
    var values = (StoredTensor) Tensor.of(IntStream.range(0, 3000).toArray());

    assertThat(Summarizer.of(values, null, _ -> {}).sketch())
        .isEqualTo(
            new Sketch(
                4760, 35248, 299260, 12972, 22152, -195114, 16818, 26400, -28230, -106244, -1086,
                61736, 108530, -6612, 52276, -46626));
  }

  @Test
  void statisticsCoverTheFiniteElementsAndCountTheRest() throws IOException {
    Summary summary =
        summarize(
            doubles(
                3,
                Double.NaN,
                -4,
                Double.POSITIVE_INFINITY,
                Double.NEGATIVE_INFINITY,
                Double.NEGATIVE_INFINITY));

    assertThat(summary.min()).isEqualTo(new Scalar.Real(-4));
    assertThat(summary.max()).isEqualTo(new Scalar.Real(3));
    assertThat(summary.sum()).isEqualTo(new Scalar.Real(-1));
    assertThat(summary.norm()).isEqualTo(5);
    assertThat(summary.nonFinite()).isEqualTo(new Summary.NonFinite(1, 1, 2));
  }

  @Test
  void theChecksumIsTheCrc32OfTheBytes() throws IOException {
    var digits = MemorySegment.ofArray("123456789".getBytes(StandardCharsets.US_ASCII));

    assertThat(summarize((StoredTensor) Tensor.of(DataType.UINT8, digits)).checksum())
        .isEqualTo("crc32:cbf43926");
  }

  @Test
  void integersAreExactBeyondALong() throws IOException {
    Summary summary = summarize(longs(Long.MAX_VALUE - 1, Long.MAX_VALUE, Long.MAX_VALUE - 2));

    assertThat(summary.sum().text(DataType.INT64)).isEqualTo("27670116110564327418");
    assertThat(summary.min().text(DataType.INT64)).isEqualTo("9223372036854775805");
    assertThat(summary.max().text(DataType.INT64)).isEqualTo("9223372036854775807");
  }

  @ParameterizedTest
  @ValueSource(doubles = {1e-300, 1, 1e300})
  void theNormSpansBlocksAndSurvivesAnyScale(double scale) throws IOException {
    double[] values = new double[2500];
    Arrays.fill(values, scale);

    assertThat(summarize(doubles(values)).norm() / scale).isCloseTo(50, within(1e-10));
  }

  @Test
  void complexAndEmptyTensorsHaveNoExtremes() throws IOException {
    Summary complex =
        summarize(
            (StoredTensor)
                Tensor.of(DataType.COMPLEX64, MemorySegment.ofArray(new float[] {1, 2, 2, -4})));
    Summary empty = summarize(doubles());

    assertThat(complex.sum()).isEqualTo(new Scalar.Complex(3, -2));
    assertThat(complex.norm()).isEqualTo(5);
    assertThat(complex.max()).isNull();
    assertThat(empty.min()).isNull();
    assertThat(empty.norm()).isZero();
  }

  /** The signs of indices 0 to 3 are the top bits of 1, 4, 9 and 16 times 0x9E37...: -, +, -, -. */
  @Test
  void theSignedSumDependsOnEachElementsIndex() throws IOException {
    assertThat(summarize(doubles(1, 10, 100, 1000)).signedSum()).isEqualTo(-1091);
    assertThat(summarize(doubles(10, 1, 100, 1000)).signedSum()).isEqualTo(-1109);
  }

  @Test
  void aTablesSummaryDependsOnItsKeysAndNotOnItsRowOrder() throws IOException {
    List<Long> shape = List.of(2L, 2L);
    Summary table = Summarizer.of(floats(shape, 1, 2, 3, 4), longs(5, 9), _ -> {});

    assertThat(Summarizer.of(floats(shape, 3, 4, 1, 2), longs(9, 5), _ -> {})).isEqualTo(table);
    assertThat(Summarizer.of(floats(shape, 1, 2, 3, 4), longs(9, 5), _ -> {}).checksum())
        .startsWith("keyed:")
        .isNotEqualTo(table.checksum());
  }

  private static Summary summarize(StoredTensor tensor) throws IOException {
    return Summarizer.of(tensor, null, _ -> {});
  }
}
