package dev.weir.cuda;

import dev.weir.runtime.conformance.FutureConformance;
import dev.weir.runtime.spi.Driver;

class CudaFutureTest extends FutureConformance {
  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }

  @Override
  protected void afterClose() {
    CudaFixture.VIRTUAL_DEVICE.assertClean();
  }
}
