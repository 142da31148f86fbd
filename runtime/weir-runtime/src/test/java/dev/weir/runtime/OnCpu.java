package dev.weir.runtime;

import dev.weir.runtime.conformance.SanitizedDevice;
import dev.weir.runtime.cpu.CpuDriver;
import dev.weir.runtime.spi.Driver;

/** For tests of the runtime, and of what only the CPU driver does. */
public abstract class OnCpu extends SanitizedDevice {
  @Override
  protected Driver driver() {
    return new CpuDriver();
  }
}
