package dev.weir.opencl;

import dev.weir.runtime.conformance.GraphConformance;
import dev.weir.runtime.conformance.Needs;
import dev.weir.runtime.spi.Driver;

class OpenClGraphTest extends GraphConformance {
  @Override
  protected Driver driver() {
    return Needs.working(new OpenClDriver());
  }

  @Override
  protected void afterClose() {
    OpenClTestBase.assertEveryObjectIsReleased();
  }
}
