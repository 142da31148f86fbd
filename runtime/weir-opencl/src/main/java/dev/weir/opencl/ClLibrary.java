package dev.weir.opencl;

import dev.weir.runtime.DeviceException;
import dev.weir.vendor.binding.NativeLibrary;
import dev.weir.vendor.binding.SharedObject;
import java.util.Objects;

/** Locates OpenCL's ICD loader. */
final class ClLibrary {
  private static final String VARIABLE = "WEIR_OPENCL_LIBRARY";

  static final NativeLibrary INSTANCE =
      new NativeLibrary(ClLibrary::load, "it is not OpenCL 1.2 or later");

  private ClLibrary() {}

  private static SharedObject load() {
    String location = Objects.requireNonNullElse(System.getenv(VARIABLE), "libOpenCL.so.1");
    return SharedObject.load(location)
        .orElseThrow(
            () ->
                new DeviceException(
                    "the OpenCL loader %s cannot be loaded; install one (the package ocl-icd-libopencl1), or set %s to its path"
                        .formatted(location, VARIABLE)));
  }
}
