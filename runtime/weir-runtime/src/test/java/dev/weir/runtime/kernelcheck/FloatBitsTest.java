package dev.weir.runtime.kernelcheck;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.element.FillPattern;
import dev.weir.tensor.DataType;
import java.lang.foreign.MemorySegment;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class FloatBitsTest {
  @ParameterizedTest
  @EnumSource(names = {"FLOAT16", "BFLOAT16", "FLOAT32", "FLOAT64"})
  void everyWidthsNansAndInfinitiesAreDistinguishedFromItsNumbers(DataType type) {
    for (double value : new double[] {0, -1, 65_504, Double.NaN, 1 / 0.0, -1 / 0.0}) {
      long bits = FloatBits.read(MemorySegment.ofArray(FillPattern.of(type, value)), 0, type);

      assertThat(FloatBits.isFinite(type, bits)).isEqualTo(Double.isFinite(value));
      if (!Double.isFinite(value)) {
        assertThat(FloatBits.describe(type, bits)).isEqualTo(Double.toString(value));
      }
    }
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.MATCH_ALL, names = "FLOAT8_.*")
  void everyFloat8HasANan(DataType type) {
    long nan = FillPattern.of(type, Double.NaN)[0];

    assertThat(FloatBits.isNan(type, nan)).isTrue();
    assertThat(FloatBits.isFinite(type, FillPattern.of(type, 128)[0])).isTrue();
  }
}
