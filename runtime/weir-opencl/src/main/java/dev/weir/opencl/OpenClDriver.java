package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.DeviceProperties;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Driver;
import dev.weir.vendor.binding.NativeFunction;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The OpenCL driver. It offers every device of every platform, in the loader's order, or those that
 * {@code WEIR_OPENCL_DEVICES} lists.
 */
public final class OpenClDriver implements Driver {
  private static final String VISIBLE_DEVICES = "WEIR_OPENCL_DEVICES";
  private static final long ALL_TYPES = 0xFFFF_FFFFL;

  /** The loader reads its list of platforms once, so this cannot change. */
  private static @Nullable List<ClDevice> cachedDevices;

  /** For {@link java.util.ServiceLoader}. Nothing native is loaded until devices are asked for. */
  public OpenClDriver() {}

  @Override
  public String name() {
    return "opencl";
  }

  @Override
  public List<String> devices() {
    return visibleDevices().stream().map(ClDevice::describe).toList();
  }

  @Override
  public DeviceProperties properties(int index) {
    return ClProperties.of(visibleDevices().get(index));
  }

  @Override
  public Context open(int index) {
    return new ClContext("opencl:" + index, visibleDevices().get(index));
  }

  private static synchronized List<ClDevice> visibleDevices() {
    if (cachedDevices == null) {
      ClLibrary.INSTANCE.require();
      cachedDevices =
          select(
              SignalChaining.preserveHandlers(OpenClDriver::discoverDevices),
              System.getenv(VISIBLE_DEVICES));
    }
    return cachedDevices;
  }

  private static List<ClDevice> select(List<ClDevice> all, @Nullable String list) {
    if (list == null) {
      return all;
    }
    var chosen = new ArrayList<ClDevice>();
    for (String index : list.split(",", -1)) {
      if (!index.strip().matches("[0-9]{1,9}") || Integer.parseInt(index.strip()) >= all.size()) {
        throw new DeviceException(
            "%s=%s: `%s` names none of the %s OpenCL devices, counted from 0"
                .formatted(VISIBLE_DEVICES, list, index, all.size()));
      }
      chosen.add(all.get(Integer.parseInt(index.strip())));
    }
    return List.copyOf(chosen);
  }

  /** A platform that fails does not hide the others' devices. */
  static List<ClDevice> discoverDevices() {
    var devices = new ArrayList<ClDevice>();
    var reasons = new ArrayList<String>();
    for (long platform : listIds(Cl.GET_PLATFORM_IDS)) {
      try {
        reasons.add(ClDevice.platformName(platform) + " has no device");
        for (long device : listIds(Cl.GET_DEVICE_IDS, platform, ALL_TYPES)) {
          devices.add(new ClDevice(platform, device));
        }
      } catch (DeviceException failure) {
        reasons.add(failure.getMessage());
      }
    }
    if (devices.isEmpty()) {
      throw new DeviceException(
          reasons.isEmpty()
              ? "the OpenCL loader finds no platform; install a vendor's driver, or the package pocl-opencl-icd for the CPU"
              : "no OpenCL device is found: " + String.join("; ", reasons));
    }
    return List.copyOf(devices);
  }

  private static long[] listIds(Cl call, long... subject) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment count = arena.allocate(JAVA_INT);
      int status = call.status(NativeFunction.append(subject, 0, 0, count.address()));
      if (status == ClErrors.PLATFORM_NOT_FOUND || status == ClErrors.DEVICE_NOT_FOUND) {
        return new long[0];
      }
      call.check(status);
      MemorySegment ids = arena.allocate(JAVA_LONG, count.get(JAVA_INT, 0));
      if (ids.byteSize() > 0) {
        call.call(NativeFunction.append(subject, count.get(JAVA_INT, 0), ids.address(), 0));
      }
      return ids.toArray(JAVA_LONG);
    }
  }
}
