package dev.weir.cuda;

import dev.weir.runtime.conformance.InitializationConformance;
import dev.weir.runtime.spi.Driver;

class CudaInitializationTest extends InitializationConformance {
  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }

  @Override
  protected void afterClose() {
    CudaFixture.VIRTUAL_DEVICE.assertClean();
  }
}
