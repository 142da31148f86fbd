package dev.weir.base.process;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;

class DefaultDeviceTest {
  @Test
  void itIsTheCpuUnlessTheVariableNamesAnother() {
    assertThat(DefaultDevice.in(Map.of())).isEqualTo("cpu");
    assertThat(DefaultDevice.in(Map.of("WEIR_DEVICE", ""))).isEqualTo("cpu");
    assertThat(DefaultDevice.in(Map.of("WEIR_DEVICE", "opencl:1"))).isEqualTo("opencl:1");
  }
}
