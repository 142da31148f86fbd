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
    long mask = FloatBits.exponentMask(type);
    for (double value : new double[] {0, -1, 65_504, Double.NaN, 1 / 0.0, -1 / 0.0}) {
      long bits = FloatBits.read(MemorySegment.ofArray(FillPattern.of(type, value)), 0, type);

      assertThat((bits & mask) != mask).isEqualTo(Double.isFinite(value));
      if (!Double.isFinite(value)) {
        assertThat(FloatBits.describe(type, bits)).isEqualTo(Double.toString(value));
      }
    }
  }
}
