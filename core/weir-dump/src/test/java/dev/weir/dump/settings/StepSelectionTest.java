package dev.weir.dump.settings;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StepSelectionTest {
  @Test
  void rangesAreInclusiveAndMayOverlap() {
    StepSelection steps = StepSelection.parse("7, 2 - 4,3", 1);

    assertThat(steps.toList()).containsExactly(2, 3, 4, 7);
    assertThat(IntStream.rangeClosed(-1, 8).filter(steps::contains)).containsExactly(2, 3, 4, 7);
    assertThat(steps).hasToString("7,2-4,3");
  }

  @Test
  void theLimitsThemselvesAreAllowed() {
    assertThat(StepSelection.parse("0,100000000", 0).toList()).containsExactly(0, 100_000_000);
    assertThat(StepSelection.parse("1-1000000", 1).contains(1_000_000)).isTrue();
    assertThatThrownBy(() -> StepSelection.parse("100000001", 1))
        .hasMessageContaining("out of range");
    assertThatThrownBy(() -> StepSelection.parse("1-1000001", 1))
        .hasMessageContaining("more than 1000000");
  }
}
