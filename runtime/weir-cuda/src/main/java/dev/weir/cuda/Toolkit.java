package dev.weir.cuda;

import dev.weir.vendor.binding.NativeLibrary;
import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** What lies beside the NVRTC that is loaded. Another toolkit's files may not suit it. */
final class Toolkit {
  private Toolkit() {}

  /** NVRTC by itself has none. From CUDA 13 on, libcu++, CUB and Thrust have their own folder. */
  static List<Path> headers() {
    return libraries().stream()
        .flatMap(folder -> Stream.of("include", "include/cccl").map(folder::resolveSibling))
        .filter(Files::isDirectory)
        .toList();
  }

  /** NVRTC asks the loader for them by name, which fails in a folder that is not on its path. */
  static void preloadBuiltins() {
    File[] builtins =
        libraries()
            .map(
                folder ->
                    folder
                        .toFile()
                        .listFiles((_, name) -> name.startsWith("libnvrtc-builtins.so.")))
            .orElse(new File[0]);
    for (File file : builtins) {
      var _ = NativeLibrary.preload(file.getPath());
    }
  }

  private static Optional<Path> libraries() {
    return Libraries.NVRTC.fileOf(Rtc.COMPILE.function().symbol).map(Path::getParent);
  }
}
