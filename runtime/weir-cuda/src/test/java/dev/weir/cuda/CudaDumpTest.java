package dev.weir.cuda;

import dev.weir.runtime.conformance.DumpConformance;
import dev.weir.runtime.spi.Driver;

class CudaDumpTest extends DumpConformance {
  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }

  @Override
  protected void afterClose() {
    CudaFixture.VIRTUAL_DEVICE.assertClean();
  }
}
