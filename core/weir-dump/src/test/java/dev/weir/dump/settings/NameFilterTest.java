package dev.weir.dump.settings;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class NameFilterTest {
  @ParameterizedTest
  @CsvSource({
    "x, x, true",
    "x, x#2, true",
    "x, x@3#2, true",
    "x#2, x, false",
    "x, xy, false",
    "x, x#a, false",
    "*.weight, a/b.weight, true",
    "a.b, axb, false",
    "a*b*c, abc, true",
    "a*a, a, false"
  })
  void aPatternMatchesAWholeNameAndItsRepeats(String pattern, String name, boolean matches) {
    assertThat(new NameFilter(List.of(pattern), List.of()).accepts(name)).isEqualTo(matches);
    assertThat(new NameFilter(List.of(), List.of(pattern)).accepts(name)).isEqualTo(!matches);
  }

  @Test
  void anExclusionOverridesAnyInclusion() {
    NameFilter filter =
        NameFilter.ALL.and(List.of("a*"), List.of()).and(List.of("b"), List.of("*.tmp"));

    assertThat(Stream.of("a1", "a.tmp", "b", "c").filter(filter::accepts))
        .containsExactly("a1", "b");
    assertThat(filter.unmatched(List.of("a1", "c"))).containsExactly("b");
  }
}
