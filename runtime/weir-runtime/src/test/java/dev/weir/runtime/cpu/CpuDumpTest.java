package dev.weir.runtime.cpu;

import dev.weir.runtime.conformance.DumpConformance;
import dev.weir.runtime.spi.Driver;

class CpuDumpTest extends DumpConformance {
  @Override
  protected Driver driver() {
    return new CpuDriver();
  }
}
