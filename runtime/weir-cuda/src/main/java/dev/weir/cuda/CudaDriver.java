package dev.weir.cuda;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.DeviceProperties;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.vendor.VendorContext;
import dev.weir.vendor.VisibleDevices;
import dev.weir.vendor.api.VendorApi;
import dev.weir.vendor.binding.CLibrary;
import dev.weir.vendor.binding.NativeFunction;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.stream.IntStream;

/** The driver for NVIDIA GPUs, on the driver API of CUDA 12 or later. */
public final class CudaDriver implements Driver {
  private static final int OLDEST_VERSION = 12_000;
  private static final String MAX_CONNECTIONS = "32";
  private static final NativeFunction SETENV = CLibrary.function("setenv", "ippi");

  /** For {@link java.util.ServiceLoader}. Nothing native is loaded until devices are asked for. */
  public CudaDriver() {}

  @Override
  public String name() {
    return "cuda";
  }

  @Override
  public List<String> devices() {
    String library = CudaLibrary.INSTANCE.require();
    var visible = VisibleDevices.of("CUDA_VISIBLE_DEVICES");

    int version = (int) Cu.VERSION.callOutFirst();
    if (version < OLDEST_VERSION) {
      throw new DeviceException(
          "%s is of CUDA %s.%s; install a driver for CUDA 12 or later"
              .formatted(library, version / 1_000, version % 1_000 / 10));
    }
    try {
      initialize();
    } catch (DeviceException failure) {
      throw visible.explain(new DeviceException(library + ": " + failure.getMessage(), failure));
    }
    return visible.label(
        IntStream.range(0, (int) Cu.DEVICE_COUNT.callOutFirst())
            .mapToObj(index -> CudaDevice.at(index).describe())
            .toList());
  }

  @Override
  public DeviceProperties properties(int index) {
    String description = devices().get(index);
    return CudaProperties.of(description, CudaDevice.at(index));
  }

  @Override
  public Context open(int index) {
    initialize();
    CudaDevice device = CudaDevice.at(index);
    if (device.attribute(CudaConstants.CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING) == 0) {
      throw new DeviceException(
          "device cuda:" + index + " has no unified addressing, which Weir needs");
    }
    var context = new PrimaryContext(device);
    return new VendorContext(
        new VendorApi(
            "cuda:" + index,
            context,
            new CudaStreamApi(context.handle()),
            new CudaEventApi(),
            new CudaMemoryApi(index),
            new CudaGraphApi(),
            kernel -> CudaFunction.load(device, kernel)));
  }

  /**
   * Initializes CUDA with as many hardware connections as it allows, unless the user has chosen a
   * number. A stream that waits for a callback blocks the other streams on its connection, and CUDA
   * creates only 8 unless it is asked for more before it starts.
   */
  private static synchronized void initialize() {
    try (Arena arena = Arena.ofConfined()) {
      var _ =
          SETENV.invoke(
              arena.allocateFrom("CUDA_DEVICE_MAX_CONNECTIONS").address(),
              arena.allocateFrom(MAX_CONNECTIONS).address(),
              0);
    }
    Cu.INIT.call(0);
  }
}
