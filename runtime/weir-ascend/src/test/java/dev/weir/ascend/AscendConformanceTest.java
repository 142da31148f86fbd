package dev.weir.ascend;

import dev.weir.runtime.conformance.DriverConformance;
import dev.weir.runtime.spi.Driver;

class AscendConformanceTest extends DriverConformance {
  @Override
  protected Driver driver() {
    return OnAscend.driver();
  }

  @Override
  protected void afterClose() {
    OnAscend.STAND_IN.assertClean();
  }
}
