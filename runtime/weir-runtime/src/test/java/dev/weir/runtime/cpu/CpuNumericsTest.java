package dev.weir.runtime.cpu;

import dev.weir.runtime.conformance.NumericsConformance;
import dev.weir.runtime.spi.Driver;

class CpuNumericsTest extends NumericsConformance {
  @Override
  protected Driver driver() {
    return new MeasuredDriver(new CpuDriver());
  }
}
