package dev.weir.runtime.cpu;

import dev.weir.runtime.conformance.CopyConformance;
import dev.weir.runtime.spi.Driver;

class CpuCopyTest extends CopyConformance {
  @Override
  protected Driver driver() {
    return new CpuDriver();
  }
}
