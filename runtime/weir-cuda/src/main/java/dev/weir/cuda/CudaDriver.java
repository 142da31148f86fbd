package dev.weir.cuda;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.vendor.VendorApi;
import dev.weir.vendor.VendorContext;
import dev.weir.vendor.VisibleDevices;
import dev.weir.vendor.binding.NativeFunction;
import dev.weir.vendor.binding.NativeLibrary;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.stream.IntStream;

/** NVIDIA's GPUs, through the driver API of CUDA 12 or later. */
public final class CudaDriver implements Driver {
  private static final int OLDEST = 12_000;
  private static final String MOST_CONNECTIONS = "32";
  private static final NativeFunction SET_VARIABLE =
      new NativeFunction(NativeLibrary.C, "setenv", "ippi");

  /** For {@link java.util.ServiceLoader}. Nothing native is loaded until devices are asked for. */
  public CudaDriver() {}

  @Override
  public String name() {
    return "cuda";
  }

  @Override
  public List<String> devices() {
    String library = Libraries.CUDA.require();
    var visible = VisibleDevices.of("CUDA_VISIBLE_DEVICES");

    int version = (int) Cu.VERSION.make();
    if (version < OLDEST) {
      throw new DeviceException(
          "%s is of CUDA %s.%s; install a driver for CUDA 12 or later"
              .formatted(library, version / 1_000, version % 1_000 / 10));
    }
    try {
      initialize();
    } catch (DeviceException refusal) {
      throw visible.explain(new DeviceException(library + ": " + refusal.getMessage(), refusal));
    }
    return visible.label(
        IntStream.range(0, (int) Cu.DEVICE_COUNT.make())
            .mapToObj(index -> Gpu.at(index).describe())
            .toList());
  }

  @Override
  public Context open(int index) {
    initialize();
    Gpu gpu = Gpu.at(index);
    if (gpu.attribute(Constants.CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING) == 0) {
      throw new DeviceException(
          "device cuda:" + index + " has no unified addressing, which Weir needs");
    }
    var context = new PrimaryContext(gpu);
    return new VendorContext(
        new VendorApi(
            "cuda:" + index,
            context,
            new CudaStreams(context.handle()),
            new CudaEvents(),
            new CudaMemories(index),
            new CudaGraphs(),
            kernel -> CudaFunction.load(gpu, kernel)));
  }

  /**
   * A stream that waits for its callback holds up the others on its hardware connection, and CUDA
   * makes only 8 of those unless it is asked for more before it starts. A value that is set already
   * stays.
   */
  private static synchronized void initialize() {
    try (Arena arena = Arena.ofConfined()) {
      var _ =
          SET_VARIABLE.invoke(
              arena.allocateFrom("CUDA_DEVICE_MAX_CONNECTIONS").address(),
              arena.allocateFrom(MOST_CONNECTIONS).address(),
              0);
    }
    Cu.INIT.call(0);
  }
}
