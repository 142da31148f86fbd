package dev.weir.cuda;

import dev.weir.runtime.conformance.DumpConformance;
import dev.weir.runtime.spi.Driver;

class CudaDumpTest extends DumpConformance {
  @Override
  protected Driver driver() {
    return OnCuda.driver();
  }

  @Override
  protected void afterClose() {
    OnCuda.STAND_IN.assertClean();
  }
}
