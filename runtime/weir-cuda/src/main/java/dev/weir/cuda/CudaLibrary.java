package dev.weir.cuda;

import dev.weir.vendor.binding.LibrarySearch;
import dev.weir.vendor.binding.NativeLibrary;
import java.util.List;

/** Locates {@code libcuda}, NVIDIA's driver library. */
final class CudaLibrary {
  private static final List<String> LOCATIONS =
      List.of(
          "libcuda.so.1", "/usr/local/nvidia/lib64/libcuda.so.1", "/usr/lib/wsl/lib/libcuda.so.1");

  static final NativeLibrary INSTANCE =
      new NativeLibrary(
          new LibrarySearch(
              "libcuda", "WEIR_CUDA_LIBRARY", () -> LOCATIONS, "Install NVIDIA's driver"));

  private CudaLibrary() {}
}
