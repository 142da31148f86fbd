package dev.weir.tensor.data;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.tensor.DataType;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class Float8Test {
  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.MATCH_ALL, names = "FLOAT8_.*")
  void everyValueIsEncodedAsItself(DataType type) {
    for (int bits = Byte.MIN_VALUE; bits <= Byte.MAX_VALUE; bits++) {
      Double value = Float8.decode(type, (byte) bits);

      assertThat((Object) Float8.decode(type, Float8.encode(type, value))).isEqualTo(value);
    }
  }

  @ParameterizedTest
  @CsvSource({
    "FLOAT8_E4M3FN, 1.0625, 1",
    "FLOAT8_E4M3FN, 1.1875, 1.25",
    "FLOAT8_E4M3FN, -464, -448",
    "FLOAT8_E4M3FN, 465, NaN",
    "FLOAT8_E4M3FN, 0.001, 0.001953125",
    "FLOAT8_E4M3FNUZ, -247, -240",
    "FLOAT8_E4M3FNUZ, -248, NaN",
    "FLOAT8_E4M3FNUZ, -1e-9, 0",
    "FLOAT8_E5M2FNUZ, 7e-6, 7.62939453125e-6",
    "FLOAT8_E5M2FNUZ, Infinity, NaN",
    "FLOAT8_E8M0FNU, 2.9, 2",
    "FLOAT8_E8M0FNU, 3, 4",
    "FLOAT8_E8M0FNU, -1, NaN",
    "FLOAT8_E8M0FNU, 1e39, NaN",
    "FLOAT8_E5M2, 61439, 57344",
    "FLOAT8_E5M2, 61440, Infinity"
  })
  void othersRoundToNearestAndTiesToEven(DataType type, double value, Double rounded) {
    assertThat((Object) Float8.decode(type, Float8.encode(type, value))).isEqualTo(rounded);
  }
}
