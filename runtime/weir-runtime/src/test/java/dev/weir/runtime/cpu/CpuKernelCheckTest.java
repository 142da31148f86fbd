package dev.weir.runtime.cpu;

import dev.weir.runtime.conformance.CheckedDriver;
import dev.weir.runtime.conformance.KernelCheckConformance;
import dev.weir.runtime.spi.Driver;

class CpuKernelCheckTest extends KernelCheckConformance {
  @Override
  protected Driver driver() {
    return new CheckedDriver(new CpuDriver());
  }
}
