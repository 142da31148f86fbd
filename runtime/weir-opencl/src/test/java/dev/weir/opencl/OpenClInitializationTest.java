package dev.weir.opencl;

import dev.weir.runtime.conformance.InitializationConformance;
import dev.weir.runtime.conformance.Needs;
import dev.weir.runtime.spi.Driver;

class OpenClInitializationTest extends InitializationConformance {
  @Override
  protected Driver driver() {
    return Needs.working(new OpenClDriver());
  }

  @Override
  protected void afterClose() {
    OpenClTestBase.assertEveryObjectIsReleased();
  }
}
