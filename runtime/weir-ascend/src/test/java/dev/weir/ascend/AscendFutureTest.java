package dev.weir.ascend;

import dev.weir.runtime.conformance.FutureConformance;
import dev.weir.runtime.spi.Driver;

class AscendFutureTest extends FutureConformance {
  @Override
  protected Driver driver() {
    return AscendFixture.driver();
  }

  @Override
  protected void afterClose() {
    AscendFixture.VIRTUAL_DEVICE.assertClean();
  }
}
