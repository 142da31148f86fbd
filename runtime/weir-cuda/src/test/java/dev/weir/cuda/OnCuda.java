package dev.weir.cuda;

import dev.weir.runtime.spi.Driver;
import dev.weir.vendor.kit.StandIn;

/** The stand-in, or a GPU. */
final class OnCuda {
  static final StandIn STAND_IN = new StandIn(Libraries.CUDA);

  private OnCuda() {}

  static Driver driver() {
    return STAND_IN.under(new CudaDriver());
  }
}
