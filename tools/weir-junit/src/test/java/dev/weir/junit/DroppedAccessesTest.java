package dev.weir.junit;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.results.check.CheckedTrace;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Verdict;
import java.util.List;
import org.junit.jupiter.api.Test;

class DroppedAccessesTest {
  private final CheckedTrace trace =
      new CheckedTrace("trace", null, new Verdict(null, 9, true, List.of(), 0, List.of(), 7));

  @Test
  void theyFailATestThatHasNoFinding() {
    assertThat(DeviceUnderTest.failuresOf(trace, List.of(), false, List.of()))
        .singleElement()
        .asString()
        .contains("7 pending accesses", "would be missed");
  }

  @Test
  void unlessItExpectsSomethingNotToBeModelled() {
    assertThat(
            DeviceUnderTest.failuresOf(trace, List.of(), false, List.of(FindingKind.NOT_MODELLED)))
        .isEmpty();
  }
}
