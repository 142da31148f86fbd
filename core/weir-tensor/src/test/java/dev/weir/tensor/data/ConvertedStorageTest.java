package dev.weir.tensor.data;

import static dev.weir.tensor.DataType.BFLOAT16;
import static dev.weir.tensor.DataType.COMPLEX64;
import static dev.weir.tensor.DataType.FLOAT16;
import static dev.weir.tensor.DataType.FLOAT32;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class ConvertedStorageTest {
  /** Rounding through a float would take the doubles on both sides of a tie for the tie itself. */
  @ParameterizedTest
  @CsvSource({"FLOAT16, 0x7BFF", "BFLOAT16, 0x7F7F"})
  void aDoubleIsRoundedOnceAtEveryTie(DataType type, int largest) {
    double[] values = new double[4 * largest];
    short[] expected = new short[values.length];
    for (int code = 0; code < largest; code++) {
      double tie =
          ((double) Halves.toFloat(type, (short) code) + Halves.toFloat(type, (short) (code + 1)))
              / 2;
      double[] near = {Math.nextDown(tie), tie, Math.nextUp(tie), -Math.nextUp(tie)};
      int[] codes = {code, code + code % 2, code + 1, 0x8000 | (code + 1)};
      for (int i = 0; i < near.length; i++) {
        values[4 * code + i] = near[i];
        expected[4 * code + i] = (short) codes[i];
      }
    }
    short[] actual = new short[values.length];

    Tensor.of(values).to(type).copyTo(MemorySegment.ofArray(actual));

    assertThat(actual).isEqualTo(expected);
  }

  @ParameterizedTest
  @EnumSource(names = {"FLOAT16", "BFLOAT16", "FLOAT32", "FLOAT8_E5M2"})
  void overflowGivesAnInfinityAndUnderflowKeepsTheSign(DataType type) {
    double infinity = Double.POSITIVE_INFINITY;

    assertThat(Tensor.of(new double[] {1e300, -infinity, -1e-300, 1e-300}).to(type).toDoubleArray())
        .isEqualTo(new double[] {infinity, -infinity, -0.0, 0.0});
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.MATCH_ALL, names = "B?FLOAT.*")
  void aNanWithAnyPayloadStaysANan(DataType type) {
    var floats = MemorySegment.ofArray(new int[] {0x7F80_0001, 0x7FFF_FFFF, -1});
    var doubles = MemorySegment.ofArray(new long[] {0x7FF0_0000_0000_0001L, -1});

    assertThat(Tensor.of(FLOAT32, floats).to(type).toDoubleArray()).containsOnly(Double.NaN);
    assertThat(Tensor.of(DataType.FLOAT64, doubles).to(type).toDoubleArray())
        .containsOnly(Double.NaN);
  }

  @Test
  void aConversionIsALazyViewOfTheSameShape() {
    float[] values = new float[2];
    Tensor tensor = Tensor.of(values, 2, 1);
    Tensor rounded = tensor.to(BFLOAT16).to(FLOAT32);
    values[1] = 257;

    assertThat(rounded).hasToString("float32 [2, 1]");
    assertThat(rounded.toDoubleArray()).containsExactly(0, 256);
    assertThat(tensor.to(FLOAT32)).isSameAs(tensor);
  }

  @Test
  void integralAndComplexTypesAreRejected() {
    assertThatThrownBy(() -> Tensor.of(new int[1]).to(FLOAT16))
        .hasMessage(
            "cannot convert a tensor of int32 to float16; both must be floating-point types");
    assertThatThrownBy(() -> Tensor.of(new float[1]).to(COMPLEX64))
        .isInstanceOf(IllegalArgumentException.class);
  }
}
