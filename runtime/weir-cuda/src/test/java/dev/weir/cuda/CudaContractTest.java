package dev.weir.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Stream;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.spi.Driver;
import dev.weir.vendor.binding.NativeCall;
import dev.weir.vendor.kit.StandIn;
import dev.weir.vendor.kit.VendorContract;
import java.util.List;
import org.junit.jupiter.api.Test;

class CudaContractTest extends VendorContract {
  @Override
  protected Driver driver() {
    return OnCuda.driver();
  }

  @Override
  protected StandIn standIn() {
    return OnCuda.STAND_IN;
  }

  @Override
  protected List<NativeCall> calls() {
    return List.of(Cu.values());
  }

  @Override
  protected long currentContext() {
    return Cu.GET_CURRENT.make();
  }

  @Override
  protected List<String> variables() {
    return List.of("WEIR_CUDA_LIBRARY", "CUDA_VISIBLE_DEVICES");
  }

  @Test
  void onlyAStreamWithTheFlagIsOrderedWithTheNullStream() {
    Stream flagged = device.stream("flagged", StreamOptions.STANDARD.withFlags("blocking"));

    assertThat(standIn().flagsOf(flagged)).isEqualTo(Constants.CU_STREAM_DEFAULT);
    assertThat(standIn().flagsOf(device.stream("s"))).isEqualTo(Constants.CU_STREAM_NON_BLOCKING);
  }

  @Test
  void aDriverThatIsTooOldIsNamedAndNotInitialized() {
    standIn().lack("CUDA 12");

    assertThatThrownBy(new CudaDriver()::devices)
        .hasMessageEndingWith("is of CUDA 11.8; install a driver for CUDA 12 or later");
    assertThat(standIn().calls("cuInit")).isZero();
  }
}
