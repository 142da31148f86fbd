package dev.weir.cuda;

import dev.weir.runtime.conformance.TensorConformance;
import dev.weir.runtime.spi.Driver;

class CudaTensorTest extends TensorConformance {
  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }

  @Override
  protected void afterClose() {
    CudaFixture.VIRTUAL_DEVICE.assertClean();
  }
}
