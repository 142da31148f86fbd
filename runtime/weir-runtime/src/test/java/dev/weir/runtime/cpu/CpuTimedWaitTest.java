package dev.weir.runtime.cpu;

import dev.weir.runtime.conformance.TimedWaitConformance;
import dev.weir.runtime.spi.Driver;

class CpuTimedWaitTest extends TimedWaitConformance {
  @Override
  protected Driver driver() {
    return new CpuDriver();
  }
}
