package dev.weir.ascend;

import dev.weir.runtime.conformance.DumpConformance;
import dev.weir.runtime.spi.Driver;

class AscendDumpTest extends DumpConformance {
  @Override
  protected Driver driver() {
    return OnAscend.driver();
  }

  @Override
  protected void afterClose() {
    OnAscend.STAND_IN.assertClean();
  }
}
