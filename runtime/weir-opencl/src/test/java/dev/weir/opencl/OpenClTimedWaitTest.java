package dev.weir.opencl;

import dev.weir.runtime.conformance.Needs;
import dev.weir.runtime.conformance.TimedWaitConformance;
import dev.weir.runtime.spi.Driver;

class OpenClTimedWaitTest extends TimedWaitConformance {
  @Override
  protected Driver driver() {
    return Needs.working(new OpenClDriver());
  }

  @Override
  protected void afterClose() {
    OpenClTestBase.assertEveryObjectIsReleased();
  }
}
