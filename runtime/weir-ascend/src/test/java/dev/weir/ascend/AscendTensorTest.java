package dev.weir.ascend;

import dev.weir.runtime.conformance.TensorConformance;
import dev.weir.runtime.spi.Driver;

class AscendTensorTest extends TensorConformance {
  @Override
  protected Driver driver() {
    return AscendFixture.driver();
  }

  @Override
  protected void afterClose() {
    AscendFixture.VIRTUAL_DEVICE.assertClean();
  }
}
