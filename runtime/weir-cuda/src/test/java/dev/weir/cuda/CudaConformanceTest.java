package dev.weir.cuda;

import dev.weir.runtime.conformance.DriverConformance;
import dev.weir.runtime.spi.Driver;

class CudaConformanceTest extends DriverConformance {
  @Override
  protected Driver driver() {
    return OnCuda.driver();
  }

  @Override
  protected void afterClose() {
    OnCuda.STAND_IN.assertClean();
  }
}
