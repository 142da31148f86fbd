package dev.weir.opencl;

import dev.weir.runtime.conformance.LifetimeConformance;
import dev.weir.runtime.conformance.Needs;
import dev.weir.runtime.spi.Driver;

class OpenClLifetimeTest extends LifetimeConformance {
  @Override
  protected Driver driver() {
    return Needs.working(new OpenClDriver());
  }

  @Override
  protected void afterClose() {
    OpenClTestBase.assertEveryObjectIsReleased();
  }
}
