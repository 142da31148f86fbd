package dev.weir.cuda;

import dev.weir.runtime.conformance.TimedWaitConformance;
import dev.weir.runtime.spi.Driver;

class CudaTimedWaitTest extends TimedWaitConformance {
  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }

  @Override
  protected void afterClose() {
    CudaFixture.VIRTUAL_DEVICE.assertClean();
  }
}
