package dev.weir.opencl;

import dev.weir.runtime.conformance.Needs;
import dev.weir.runtime.conformance.NumericsConformance;
import dev.weir.runtime.spi.Driver;

class OpenClNumericsTest extends NumericsConformance {
  @Override
  protected Driver driver() {
    return new MeasuredDriver(Needs.working(new OpenClDriver()));
  }

  @Override
  protected void afterClose() {
    OpenClTestBase.assertEveryObjectIsReleased();
  }
}
