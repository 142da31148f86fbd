package dev.weir.diff.parallel;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

class OrderedExecutorTest {
  static Stream<Error> errors() {
    return Stream.of(new StackOverflowError(), new OutOfMemoryError(), new AssertionError());
  }

  @ParameterizedTest
  @MethodSource("errors")
  void anErrorInANestedTaskReachesTheCaller(Error error) {
    OrderedExecutor.IndexedTask<Integer> failing =
        number -> {
          if (number == 2) {
            throw error;
          }
          return number;
        };

    try (var workers = new OrderedExecutor(2)) {
      assertThatThrownBy(() -> workers.map(3, _ -> workers.map(4, failing)))
          .isInstanceOf(error.getClass());
    }
  }
}
