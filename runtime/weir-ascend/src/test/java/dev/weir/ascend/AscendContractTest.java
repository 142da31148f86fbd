package dev.weir.ascend;

import static dev.weir.runtime.conformance.Kernels.ADD;
import static dev.weir.tensor.DataType.INT32;
import static dev.weir.tensor.DataType.INT64;
import static dev.weir.tensor.DataType.INT8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Device;
import dev.weir.runtime.DeviceBuffer;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Graph;
import dev.weir.runtime.Grid;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.Model;
import dev.weir.runtime.Stream;
import dev.weir.runtime.StreamOptions;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.runtime.spi.Memory;
import dev.weir.trace.Tracer;
import dev.weir.vendor.binding.NativeCall;
import dev.weir.vendor.kit.VendorContract;
import dev.weir.vendor.kit.VirtualDevice;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AscendContractTest extends VendorContract {
  private static final String SPILL =
      "__global__ void spill(char* x, long bytes) { vgpu_write_padding(x, bytes); }";

  @Override
  protected Driver driver() {
    return AscendFixture.driver();
  }

  @Override
  protected VirtualDevice virtualDevice() {
    return AscendFixture.VIRTUAL_DEVICE;
  }

  @Override
  protected List<NativeCall> calls() {
    return List.of(Acl.values());
  }

  @Override
  protected long currentContext() {
    return Acl.GET_CURRENT.callOutFirst();
  }

  @Override
  protected String libraryVariable() {
    return "WEIR_ASCEND_LIBRARY";
  }

  @Override
  protected String visibleDevicesVariable() {
    return "ASCEND_RT_VISIBLE_DEVICES";
  }

  @Test
  void aStreamHasItsFlags() {
    Stream stream =
        device.stream("s", StreamOptions.STANDARD.withFlags("fast-launch", "fast-sync"));

    assertThat(virtualDevice().flagsOf(stream)).isEqualTo(3);
  }

  @Test
  void fillsWorkOnAProductWhoseWideMemsetDoesNothing() {
    Stream stream = device.stream("s");
    DeviceBuffer x = device.buffer("x", INT32, 7);
    virtualDevice().disableFeature("wide sets");
    stream.fill(x, 1);
    stream.fill(x, 0x01020304);

    assertThat(download(stream, x).toIntArray()).containsOnly(0x01020304);
  }

  @Test
  void aKernelThatWritesEachBuffersPaddingHarmsNoNeighbour() {
    Kernel spill = spill().build();
    Stream stream = device.stream("s");
    List<DeviceBuffer> buffers =
        IntStream.rangeClosed(1, 130).mapToObj(bytes -> stream.allocate("x", INT8, bytes)).toList();
    buffers.forEach(buffer -> stream.fill(buffer, 1));
    buffers.forEach(buffer -> stream.launch(spill, Grid.of(1), buffer, buffer.length()));

    buffers.forEach(buffer -> assertThat(download(stream, buffer).toByteArray()).containsOnly(1));
  }

  @Test
  void theVirtualDeviceDetectsBadAlignmentAndPadding() {
    Kernel spill = spill().build();
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT8, 64);
    stream.fill(x, 0);
    stream.launch(spill, Grid.of(1), x.slice(32, 1), 1);
    try (Context context = driver().open(0);
        Memory bare = context.allocate(64);
        var wrapped = device.wrapBuffer("bare", INT8, 64, bare.nativeHandle())) {
      stream.launch(spill, Grid.of(1), wrapped, 64);
    }

    assertThat(virtualDevice().misuses())
        .containsExactly(
            "a kernel: that buffer does not start on a 64-byte boundary",
            "a kernel: that buffer lacks its padding");
  }

  @Test
  void aMissingEntryWrongParametersOrTooManyGroupsAreRefused() {
    byte[] binary = AscendFixture.compile(SPILL, "spill");
    var x = device.buffer("x", INT8, 1);

    assertThatThrownBy(() -> device.load(spill().ascend(binary, "other").build()))
        .hasMessageContaining(
            "aclrtBinaryGetFunction failed with ACL_ERROR_RT_KERNEL_LOOKUP (507027)");
    assertThatThrownBy(() -> device.load(spill().scalar("more", INT32).build()))
        .hasMessageContaining("declares 3 parameters, but `spill` has 9");
    assertThatThrownBy(
            () -> device.stream("s").launch(spill().build(), Grid.of(256, 256).inGroupsOf(1), x, 1))
        .hasMessageContaining("it has 65536 groups, and a launch at most 65535");
  }

  @ParameterizedTest
  @ValueSource(strings = {"parameter descriptions", "parameter queries"})
  void anOperatorWhoseParametersCannotBeQueriedRunsUnchecked(String feature) {
    virtualDevice().disableFeature(feature);
    Stream stream = device.stream("s");
    var x = device.buffer("x", INT32, 1);
    stream.fill(x, 1);
    stream.launch(ADD, Grid.of(1), x, x, 2);

    assertThat(Acl.takeErrorMessage()).isEmpty();
    assertThat(download(stream, x).toIntArray()).containsExactly(3);
  }

  @Test
  void aModelsEventsAreReleasedOnceByItsDestroyCallbackOrWithoutOneAfterIt() {
    for (boolean registered : List.of(true, false)) {
      Model model = device.model("m");
      Stream main = model.stream("main");
      Stream side = model.stream("side");
      var x = model.buffer("x", INT32, 1);
      virtualDevice().reset();
      virtualDevice().failCall("aclmdlRIDestroyRegisterCallback", registered ? 0 : 1, false);
      Graph graph =
          model.capture(
              "g",
              main,
              () -> {
                side.waitFor(main.record());
                side.fill(x, 1);
                main.waitFor(side.record());
              });
      main.replay(graph);
      assertThat(virtualDevice().callCount("aclrtDestroyEvent")).isZero();
      graph.close();
      assertThat(virtualDevice().callCount("aclrtDestroyEvent")).isEqualTo(2);
      model.close();

      assertThat(virtualDevice().callCount("aclrtDestroyEvent")).isEqualTo(2);
      assertThat(virtualDevice().callCount("aclmdlRIDestroy")).isOne();
    }
  }

  @Test
  void aStreamThatWaitedForADeviceThatDiedFails() {
    Kernel trap = Kernel.named("crash").cuda("__global__ void crash() { __trap(); }").build();
    var untraced = new Tracer();
    Device doomed = Device.open(driver(), 1, untraced);
    Device waiting = Device.open(driver(), 0, untraced);
    Stream there = doomed.stream("there");
    Stream here = waiting.stream("here");
    Hold hold = hold(there);
    there.launch(trap, Grid.of(1));
    here.waitFor(there.record());
    hold.release();

    assertThatThrownBy(here::synchronize)
        .hasMessageContainingAll("waited for work that failed", "ascend:1", "trapped");
    assertThatThrownBy(doomed::close).isInstanceOf(DeviceException.class);
    assertThatThrownBy(waiting::close).isInstanceOf(DeviceException.class);
  }

  private static Kernel.Builder spill() {
    return Kernel.named("spill")
        .updates("x", INT8)
        .scalar("bytes", INT64)
        .ascend(AscendFixture.compile(SPILL, "spill"), "spill");
  }
}
