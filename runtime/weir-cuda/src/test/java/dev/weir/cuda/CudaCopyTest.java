package dev.weir.cuda;

import dev.weir.runtime.spi.Driver;
import dev.weir.vendor.kit.VendorCopyContract;

class CudaCopyTest extends VendorCopyContract {
  CudaCopyTest() {
    super(CudaFixture.VIRTUAL_DEVICE, Cu.COPY_2D.symbol());
  }

  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }
}
