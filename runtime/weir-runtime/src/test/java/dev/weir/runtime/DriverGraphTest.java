package dev.weir.runtime;

import static dev.weir.runtime.conformance.Kernels.ADD;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class DriverGraphTest extends CpuGraphConformance {
  DriverGraphTest() {
    super(new StrictDriver());
  }

  @Test
  void aReplayIsOneCallOfTheDrivers() {
    main.replay(forked(() -> IntStream.range(0, 100).forEach(_ -> side.launch(ADD, ONE, x, x, 1))));

    assertThat(read(x)).isEqualTo(100);
    assertThat(strict.calls("Executable.replay")).isOne();
    assertThat(strict.calls("CommandQueue.launch")).isZero();
  }
}
