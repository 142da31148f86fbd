package dev.weir.cuda;

import dev.weir.runtime.conformance.LifetimeConformance;
import dev.weir.runtime.spi.Driver;

class CudaLifetimeTest extends LifetimeConformance {
  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }

  @Override
  protected void afterClose() {
    CudaFixture.VIRTUAL_DEVICE.assertClean();
  }
}
