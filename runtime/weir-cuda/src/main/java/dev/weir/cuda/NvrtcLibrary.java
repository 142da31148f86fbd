package dev.weir.cuda;

import dev.weir.vendor.binding.LibrarySearch;
import dev.weir.vendor.binding.NativeLibrary;
import java.util.ArrayList;
import java.util.List;

/** Locates {@code libnvrtc}, NVIDIA's run-time compiler. */
final class NvrtcLibrary {
  static final NativeLibrary INSTANCE =
      new NativeLibrary(
          new LibrarySearch(
              "libnvrtc",
              "WEIR_NVRTC_LIBRARY",
              NvrtcLibrary::locations,
              "Give the kernel PTX or a cubin, install NVRTC"));

  private static final int OLDEST_MAJOR = 11;

  private NvrtcLibrary() {}

  /** Newest first, leaving out releases whose output is too new for the driver. */
  private static List<String> locations() {
    var locations = new ArrayList<String>();
    for (int major = (int) Cu.VERSION.callOutFirst() / 1_000; major >= OLDEST_MAJOR; major--) {
      String file = "libnvrtc.so." + (major == OLDEST_MAJOR ? "11.2" : major);
      locations.add(file);
      locations.addAll(LibrarySearch.under(List.of("CUDA_HOME", "CUDA_PATH"), "lib64/" + file));
      locations.addAll(LibrarySearch.under(List.of("CONDA_PREFIX"), "lib/" + file));
      locations.add("/usr/local/cuda/lib64/" + file);
    }
    return locations;
  }
}
