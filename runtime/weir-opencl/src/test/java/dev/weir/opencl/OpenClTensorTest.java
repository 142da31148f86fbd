package dev.weir.opencl;

import dev.weir.runtime.conformance.Needs;
import dev.weir.runtime.conformance.TensorConformance;
import dev.weir.runtime.spi.Driver;

class OpenClTensorTest extends TensorConformance {
  @Override
  protected Driver driver() {
    return Needs.working(new OpenClDriver());
  }

  @Override
  protected void afterClose() {
    OpenClTestBase.assertEveryObjectIsReleased();
  }
}
