package dev.weir.ascend;

import dev.weir.runtime.conformance.DumpConformance;
import dev.weir.runtime.spi.Driver;

class AscendDumpTest extends DumpConformance {
  @Override
  protected Driver driver() {
    return AscendFixture.driver();
  }

  @Override
  protected void afterClose() {
    AscendFixture.VIRTUAL_DEVICE.assertClean();
  }
}
