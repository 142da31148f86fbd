package dev.weir.ascend;

import dev.weir.runtime.spi.Driver;
import dev.weir.vendor.kit.VendorCopyContract;

class AscendCopyTest extends VendorCopyContract {
  AscendCopyTest() {
    super(AscendFixture.VIRTUAL_DEVICE, Acl.COPY_2D.symbol());
  }

  @Override
  protected Driver driver() {
    return AscendFixture.driver();
  }
}
