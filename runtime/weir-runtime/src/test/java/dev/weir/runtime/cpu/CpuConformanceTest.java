package dev.weir.runtime.cpu;

import dev.weir.runtime.conformance.DriverConformance;
import dev.weir.runtime.spi.Driver;

class CpuConformanceTest extends DriverConformance {
  @Override
  protected Driver driver() {
    return new CpuDriver();
  }
}
