package dev.weir.ascend;

import dev.weir.runtime.conformance.LifetimeConformance;
import dev.weir.runtime.spi.Driver;

class AscendLifetimeTest extends LifetimeConformance {
  @Override
  protected Driver driver() {
    return AscendFixture.driver();
  }

  @Override
  protected void afterClose() {
    AscendFixture.VIRTUAL_DEVICE.assertClean();
  }
}
