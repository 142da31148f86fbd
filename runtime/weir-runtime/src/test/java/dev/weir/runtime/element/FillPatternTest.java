package dev.weir.runtime.element;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.tensor.DataType;
import java.math.BigDecimal;
import java.util.HexFormat;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FillPatternTest {
  @ParameterizedTest
  @CsvSource({
    "UINT8, 255, ff",
    "INT8, -128, 80",
    "UINT64, 18446744073709551615, ffffffffffffffff",
    "INT32, 2.0, 02000000",
    "FLOAT16, 1, 003c",
    "BFLOAT16, 1.00390625, 803f",
    "BFLOAT16, 1.01171875, 823f",
    "FLOAT32, -2, 000000c0"
  })
  void aValueBecomesItsLittleEndianBytes(DataType type, BigDecimal value, String hex) {
    assertThat(HexFormat.of().formatHex(FillPattern.of(type, value))).isEqualTo(hex);
  }

  @ParameterizedTest
  @CsvSource({"INT8, 128", "UINT8, 256", "INT64, NaN", "INT32, 1.5", "INT64, 1e19"})
  void anIntegerTypeRefusesWhatItCannotHold(DataType type, double value) {
    assertThatThrownBy(() -> FillPattern.of(type, value))
        .hasMessageContaining("which is not a valid " + type);
  }
}
