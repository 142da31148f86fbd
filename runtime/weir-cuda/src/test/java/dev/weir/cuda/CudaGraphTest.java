package dev.weir.cuda;

import dev.weir.runtime.conformance.GraphConformance;
import dev.weir.runtime.spi.Driver;

class CudaGraphTest extends GraphConformance {
  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }

  @Override
  protected void afterClose() {
    CudaFixture.VIRTUAL_DEVICE.assertClean();
  }
}
