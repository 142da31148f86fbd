package dev.weir.opencl;

import dev.weir.runtime.conformance.CheckedDriver;
import dev.weir.runtime.conformance.KernelCheckConformance;
import dev.weir.runtime.conformance.Needs;
import dev.weir.runtime.spi.Driver;

class OpenClKernelCheckTest extends KernelCheckConformance {
  @Override
  protected Driver driver() {
    return new CheckedDriver(Needs.working(new OpenClDriver()));
  }

  @Override
  protected void afterClose() {
    OpenClTestBase.assertEveryObjectIsReleased();
  }
}
