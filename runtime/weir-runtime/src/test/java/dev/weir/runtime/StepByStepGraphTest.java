package dev.weir.runtime;

import static dev.weir.runtime.conformance.Kernels.ADD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StepByStepGraphTest extends CpuGraphConformance {
  StepByStepGraphTest() {
    super(new StrictDriver().withoutGraphs());
  }

  @Test
  void graphsTakeNoStreamsOfTheirOwn() {
    IntStream.range(0, 50).forEach(_ -> main.replay(forked(() -> side.launch(ADD, ONE, x, x, 1))));

    assertThat(read(x)).isEqualTo(50);
    assertThat(strict.calls("Context.createQueue")).isEqualTo(2);
  }

  @Test
  void aReplayThatTheDriverCutsShortFailsItsStream() {
    Graph graph = forked(() -> side.launch(ADD, ONE, x, x, 1));
    strict.fails = "CommandQueue.launch"::equals;

    assertThatThrownBy(() -> main.replay(graph)).hasMessageContaining("injected");
    assertThatThrownBy(main::synchronize)
        .hasMessageContaining("graph g on stream main was cut short");
  }
}
