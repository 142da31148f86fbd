package dev.weir.cuda;

import dev.weir.runtime.spi.Driver;
import dev.weir.vendor.kit.VirtualDevice;

/**
 * The CUDA driver for tests: on the virtual device, or on a GPU if {@code WEIR_TEST_GPU} is set.
 */
final class CudaFixture {
  static final VirtualDevice VIRTUAL_DEVICE = new VirtualDevice(CudaLibrary.INSTANCE);

  private CudaFixture() {}

  static Driver driver() {
    return VIRTUAL_DEVICE.requireWorking(new CudaDriver());
  }
}
