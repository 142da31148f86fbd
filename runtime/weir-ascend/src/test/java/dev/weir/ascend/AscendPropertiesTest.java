package dev.weir.ascend;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.runtime.conformance.PropertiesConformance;
import dev.weir.runtime.spi.Driver;
import org.junit.jupiter.api.Test;

class AscendPropertiesTest extends PropertiesConformance {
  @Override
  protected Driver driver() {
    return AscendFixture.driver();
  }

  @Override
  protected void afterClose() {
    AscendFixture.VIRTUAL_DEVICE.assertClean();
  }

  @Test
  void theMemoryIsEmptyOnAReleaseThatCannotTell() {
    assertThat(driver().properties(0).totalMemoryBytes()).hasValue(8L << 30);

    AscendFixture.VIRTUAL_DEVICE.disableFeature("device info");

    assertThat(driver().properties(0).totalMemoryBytes()).isEmpty();
  }
}
