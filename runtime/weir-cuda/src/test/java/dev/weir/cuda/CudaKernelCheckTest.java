package dev.weir.cuda;

import dev.weir.runtime.conformance.CheckedDriver;
import dev.weir.runtime.conformance.KernelCheckConformance;
import dev.weir.runtime.spi.Driver;

class CudaKernelCheckTest extends KernelCheckConformance {
  @Override
  protected Driver driver() {
    return new CheckedDriver(OnCuda.driver());
  }

  @Override
  protected void afterClose() {
    OnCuda.STAND_IN.assertClean();
  }
}
