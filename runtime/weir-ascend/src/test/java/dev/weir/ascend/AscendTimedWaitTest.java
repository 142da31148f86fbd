package dev.weir.ascend;

import dev.weir.runtime.conformance.TimedWaitConformance;
import dev.weir.runtime.spi.Driver;

class AscendTimedWaitTest extends TimedWaitConformance {
  @Override
  protected Driver driver() {
    return AscendFixture.driver();
  }

  @Override
  protected void afterClose() {
    AscendFixture.VIRTUAL_DEVICE.assertClean();
  }
}
