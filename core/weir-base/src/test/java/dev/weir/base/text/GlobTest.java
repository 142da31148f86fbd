package dev.weir.base.text;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class GlobTest {
  @ParameterizedTest
  @CsvSource({
    "'', '', true",
    "'', a, false",
    "*, '', true",
    "abc, abc, true",
    "abc, abcd, false",
    "a.c, abc, false",
    "a*, a, true",
    "*c, abc, true",
    "*c, cab, false",
    "a*a, a, false",
    "a*a, aa, true",
    "a*b*b, ab, false",
    "a*b*c, acbc, true",
    "*b*a*, ab, false",
    "a**b, ab, true"
  })
  void aStarMatchesAnyTextAndThePartsNeverOverlap(String pattern, String text, boolean matches) {
    assertThat(glob(pattern).matches(text, 0)).isEqualTo(matches);
  }

  @Test
  void matchingBeginsAtTheStartIndex() {
    assertThat(glob("Main.*").matches("src/Main.java", 4)).isTrue();
    assertThat(glob("Main.*").matches("src/Main.java", 0)).isFalse();
    assertThat(glob("*src*").matches("src/Main.java", 4)).isFalse();
  }

  private static Glob glob(String pattern) {
    return new Glob(List.of(pattern.split("\\*", -1)));
  }
}
