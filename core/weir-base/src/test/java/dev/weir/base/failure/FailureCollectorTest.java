package dev.weir.base.failure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class FailureCollectorTest {
  private final FailureCollector failures = new FailureCollector();

  @Test
  void everyStepRunsAndTheFirstFailureCarriesTheRest() {
    var first = new OutOfMemoryError("first");
    var second = new IllegalStateException("second");
    var ran = new ArrayList<String>();
    failures.attempt(
        () -> {
          throw first;
        });
    failures.attempt(
        () -> {
          throw second;
        });
    failures.attempt(() -> ran.add("last"));

    assertThat(ran).containsExactly("last");
    assertThatThrownBy(failures::throwIfAny).isSameAs(first);
    assertThat(first.getSuppressed()).containsExactly(second);
  }

  @Test
  void aRepeatedFailureIsCollectedOnce() {
    var first = new IllegalStateException("first");
    var second = new IllegalStateException("second");
    List.of(first, second, first, second).forEach(failures::add);

    assertThatThrownBy(failures::throwIfAny).isSameAs(first);
    assertThat(first.getSuppressed()).containsExactly(second);
  }

  @Test
  void aStepMayRemoveItsItemFromTheCollection() {
    var items = new ArrayList<>(List.of("a", "b", "c"));
    failures.attemptEach(items, items::remove);

    assertThat(items).isEmpty();
    assertThatCode(failures::throwIfAny).doesNotThrowAnyException();
  }
}
