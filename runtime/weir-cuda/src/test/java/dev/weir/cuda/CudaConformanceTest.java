package dev.weir.cuda;

import dev.weir.runtime.conformance.DriverConformance;
import dev.weir.runtime.spi.Driver;

class CudaConformanceTest extends DriverConformance {
  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }

  @Override
  protected void afterClose() {
    CudaFixture.VIRTUAL_DEVICE.assertClean();
  }
}
