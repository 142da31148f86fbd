package dev.weir.ascend;

import dev.weir.runtime.conformance.GraphConformance;
import dev.weir.runtime.spi.Driver;

class AscendGraphTest extends GraphConformance {
  @Override
  protected Driver driver() {
    return AscendFixture.driver();
  }

  @Override
  protected void afterClose() {
    AscendFixture.VIRTUAL_DEVICE.assertClean();
  }
}
