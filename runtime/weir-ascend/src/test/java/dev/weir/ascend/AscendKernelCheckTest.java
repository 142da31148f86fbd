package dev.weir.ascend;

import dev.weir.runtime.conformance.CheckedDriver;
import dev.weir.runtime.conformance.KernelCheckConformance;
import dev.weir.runtime.spi.Driver;

class AscendKernelCheckTest extends KernelCheckConformance {
  @Override
  protected Driver driver() {
    return new CheckedDriver(OnAscend.driver());
  }

  @Override
  protected void afterClose() {
    OnAscend.STAND_IN.assertClean();
  }
}
