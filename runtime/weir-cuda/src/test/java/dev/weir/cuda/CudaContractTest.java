package dev.weir.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Stream;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.spi.Driver;
import dev.weir.vendor.binding.NativeCall;
import dev.weir.vendor.kit.VendorContract;
import dev.weir.vendor.kit.VirtualDevice;
import java.util.List;
import org.junit.jupiter.api.Test;

class CudaContractTest extends VendorContract {
  @Override
  protected Driver driver() {
    return CudaFixture.driver();
  }

  @Override
  protected VirtualDevice virtualDevice() {
    return CudaFixture.VIRTUAL_DEVICE;
  }

  @Override
  protected List<NativeCall> calls() {
    return List.of(Cu.values());
  }

  @Override
  protected long currentContext() {
    return Cu.GET_CURRENT.callOutFirst();
  }

  @Override
  protected String libraryVariable() {
    return "WEIR_CUDA_LIBRARY";
  }

  @Override
  protected String visibleDevicesVariable() {
    return "CUDA_VISIBLE_DEVICES";
  }

  @Test
  void onlyAStreamWithTheFlagIsOrderedWithTheNullStream() {
    Stream flagged = device.stream("flagged", StreamOptions.STANDARD.withFlags("blocking"));

    assertThat(virtualDevice().flagsOf(flagged)).isEqualTo(CudaConstants.CU_STREAM_DEFAULT);
    assertThat(virtualDevice().flagsOf(device.stream("s")))
        .isEqualTo(CudaConstants.CU_STREAM_NON_BLOCKING);
  }

  @Test
  void aDriverThatIsTooOldIsNamedAndNotInitialized() {
    virtualDevice().disableFeature("CUDA 12");

    assertThatThrownBy(new CudaDriver()::devices)
        .hasMessageEndingWith("is of CUDA 11.8; install a driver for CUDA 12 or later");
    assertThat(virtualDevice().callCount("cuInit")).isZero();
  }
}
