package dev.weir.cuda;

import dev.weir.vendor.binding.NativeLibrary;
import java.util.ArrayList;
import java.util.List;

/** Where NVIDIA's two libraries are looked for. */
final class Libraries {
  static final NativeLibrary CUDA =
      new NativeLibrary(
          "libcuda",
          "WEIR_CUDA_LIBRARY",
          () ->
              List.of(
                  "libcuda.so.1",
                  "/usr/local/nvidia/lib64/libcuda.so.1",
                  "/usr/lib/wsl/lib/libcuda.so.1"),
          "Install NVIDIA's driver");

  static final NativeLibrary NVRTC =
      new NativeLibrary(
          "libnvrtc",
          "WEIR_NVRTC_LIBRARY",
          Libraries::placesOfNvrtc,
          "Give the kernel PTX or a cubin, install NVRTC");

  private static final int OLDEST_NVRTC = 11;

  private Libraries() {}

  /** The newest first, but none whose code is too new for the driver. */
  private static List<String> placesOfNvrtc() {
    var places = new ArrayList<String>();
    for (int major = (int) Cu.VERSION.make() / 1_000; major >= OLDEST_NVRTC; major--) {
      String file = "libnvrtc.so." + (major == OLDEST_NVRTC ? "11.2" : major);
      places.add(file);
      places.addAll(NativeLibrary.under(List.of("CUDA_HOME", "CUDA_PATH"), "lib64/" + file));
      places.addAll(NativeLibrary.under(List.of("CONDA_PREFIX"), "lib/" + file));
      places.add("/usr/local/cuda/lib64/" + file);
    }
    return places;
  }
}
