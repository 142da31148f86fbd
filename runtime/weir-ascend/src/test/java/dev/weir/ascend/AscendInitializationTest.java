package dev.weir.ascend;

import dev.weir.runtime.conformance.InitializationConformance;
import dev.weir.runtime.spi.Driver;

class AscendInitializationTest extends InitializationConformance {
  @Override
  protected Driver driver() {
    return AscendFixture.driver();
  }

  @Override
  protected void afterClose() {
    AscendFixture.VIRTUAL_DEVICE.assertClean();
  }
}
