package dev.weir.runtime.cpu;

import dev.weir.runtime.conformance.InitializationConformance;
import dev.weir.runtime.spi.Driver;

class CpuInitializationTest extends InitializationConformance {
  @Override
  protected Driver driver() {
    return new CpuDriver();
  }
}
