package dev.weir.opencl;

import dev.weir.runtime.conformance.FutureConformance;
import dev.weir.runtime.conformance.Needs;
import dev.weir.runtime.spi.Driver;

class OpenClFutureTest extends FutureConformance {
  @Override
  protected Driver driver() {
    return Needs.working(new OpenClDriver());
  }

  @Override
  protected void afterClose() {
    OpenClTestBase.assertEveryObjectIsReleased();
  }
}
