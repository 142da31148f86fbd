package dev.weir.ascend;

import dev.weir.runtime.conformance.DriverConformance;
import dev.weir.runtime.spi.Driver;

class AscendConformanceTest extends DriverConformance {
  @Override
  protected Driver driver() {
    return AscendFixture.driver();
  }

  @Override
  protected void afterClose() {
    AscendFixture.VIRTUAL_DEVICE.assertClean();
  }
}
