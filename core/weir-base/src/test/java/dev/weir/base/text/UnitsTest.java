package dev.weir.base.text;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class UnitsTest {
  @ParameterizedTest
  @CsvSource({
    "0, 0 bytes",
    "1, 1 byte",
    "1023, 1023 bytes",
    "1024, 1 KiB",
    "1075, 1 KiB",
    "1076, 1.1 KiB",
    "1536, 1.5 KiB",
    "2047, 2 KiB",
    "1048575, 1024 KiB",
    "1048576, 1 MiB",
    "5368709120, 5 GiB",
    "9223372036854775807, 8 EiB"
  })
  void aSizeIsRoundedToOneDecimalPlace(long bytes, String expected) {
    assertThat(Units.size(bytes)).isEqualTo(expected);
  }

  @Test
  void onlyOneIsSingular() {
    assertThat(Units.count(0, "stream")).isEqualTo("0 streams");
    assertThat(Units.count(1, "stream")).isEqualTo("1 stream");
    assertThat(Units.count(2000, "stream")).isEqualTo("2000 streams");
    assertThat(Units.plural(1, "rank")).isEqualTo("rank");
    assertThat(Units.plural(2, "rank")).isEqualTo("ranks");
  }

  @Test
  void aGroupedCountSeparatesThousands() {
    assertThat(Units.groupedCount(1, "element")).isEqualTo("1 element");
    assertThat(Units.groupedCount(999, "element")).isEqualTo("999 elements");
    assertThat(Units.groupedCount(1_000_000, "element")).isEqualTo("1,000,000 elements");
  }
}
