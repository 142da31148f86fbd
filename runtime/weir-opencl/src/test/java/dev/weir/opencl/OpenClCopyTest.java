package dev.weir.opencl;

import dev.weir.runtime.conformance.CopyConformance;
import dev.weir.runtime.conformance.Needs;
import dev.weir.runtime.spi.Driver;

class OpenClCopyTest extends CopyConformance {
  @Override
  protected Driver driver() {
    return Needs.working(new OpenClDriver());
  }

  @Override
  protected void afterClose() {
    OpenClTestBase.assertEveryObjectIsReleased();
  }
}
