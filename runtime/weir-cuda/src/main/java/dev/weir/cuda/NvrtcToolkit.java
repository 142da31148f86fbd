package dev.weir.cuda;

import dev.weir.vendor.binding.CLibrary;
import dev.weir.vendor.binding.SharedObject;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Finds the headers and libraries installed beside the NVRTC that was loaded. Those of another
 * toolkit may be incompatible with it.
 */
final class NvrtcToolkit {
  private NvrtcToolkit() {}

  /**
   * The include folders; NVRTC has no headers built in. From CUDA 13 on, libcu++, CUB and Thrust
   * have their own folder.
   */
  static List<Path> headers() {
    return libraryFolder().stream()
        .flatMap(folder -> Stream.of("include", "include/cccl").map(folder::resolveSibling))
        .filter(Files::isDirectory)
        .toList();
  }

  /**
   * Loads NVRTC's builtins library. NVRTC loads it by file name, which fails if its folder is not
   * on the loader's path.
   */
  static void preloadBuiltins() {
    File[] builtins =
        libraryFolder()
            .map(
                folder ->
                    folder
                        .toFile()
                        .listFiles((_, name) -> name.startsWith("libnvrtc-builtins.so.")))
            .orElse(new File[0]);
    for (File file : builtins) {
      var _ = SharedObject.load(file.getPath());
    }
  }

  private static Optional<Path> libraryFolder() {
    return CLibrary.fileContaining(Rtc.COMPILE.function().address()).map(Path::getParent);
  }
}
