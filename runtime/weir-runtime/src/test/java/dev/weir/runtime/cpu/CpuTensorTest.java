package dev.weir.runtime.cpu;

import dev.weir.runtime.conformance.TensorConformance;
import dev.weir.runtime.spi.Driver;

class CpuTensorTest extends TensorConformance {
  @Override
  protected Driver driver() {
    return new CpuDriver();
  }
}
