package dev.weir.intercept.opencl.loader;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A loader with no layers that the dynamic linker may choose for a program, such as the one in the
 * CUDA toolkit, and what can replace it.
 *
 * @param replacement a loader with layers that can be put ahead of it, if there is one
 */
record LoaderSubstitution(IcdLoader layerless, @Nullable IcdLoader replacement) {
  static final Path LINKER_CACHE = Path.of("/etc/ld.so.cache");

  private static final String NAME = "libOpenCL.so.1";
  private static final String SEARCH_PATH = "LD_LIBRARY_PATH";

  /** Empty if a program with this environment gets a loader with layers, or none at all. */
  static Optional<LoaderSubstitution> of(
      Map<String, String> environment, Path cache, String machine) {
    List<IcdLoader> onPath =
        read(
            Stream.of(environment.getOrDefault(SEARCH_PATH, "").split("[:;]", -1))
                .filter(folder -> !folder.isEmpty())
                .map(folder -> folder + "/" + NAME),
            machine);
    List<IcdLoader> cached = read(pathsIn(cache).stream(), machine);
    boolean fileNamesAreSet = !environment.getOrDefault(IcdLoader.FILE_NAMES, "").isEmpty();
    return (onPath.isEmpty() ? cached.stream() : onPath.stream().limit(1))
        .filter(loader -> !loader.hasLayers())
        .findFirst()
        .map(
            layerless ->
                new LoaderSubstitution(
                    layerless,
                    Stream.concat(onPath.stream(), cached.stream())
                        .filter(other -> other.canReplace(layerless, fileNamesAreSet))
                        .findFirst()
                        .orElse(null)));
  }

  /** Puts the replacement first, through a folder that holds no other library. */
  void apply(Map<String, String> environment, Path folder) throws IOException {
    if (replacement == null) {
      return;
    }
    for (String name : List.of(NAME, "libOpenCL.so")) {
      Path link = Files.createDirectories(folder).resolve(name);
      if (!Files.isSymbolicLink(link)) {
        Files.createSymbolicLink(link, replacement.file());
      }
    }
    environment.merge(
        SEARCH_PATH, folder.toString(), (old, own) -> old.isEmpty() ? own : own + ":" + old);
    // Unlike Khronos's loader and those derived from it, ocl-icd would reorder the platforms.
    if (layerless.takesFileNames()) {
      environment.putIfAbsent("OCL_ICD_PLATFORM_SORT", "none");
    }
  }

  private static List<IcdLoader> read(Stream<String> paths, String machine) {
    return paths
        .flatMap(path -> IcdLoader.read(path).stream())
        .filter(loader -> loader.machine().equals(machine))
        .toList();
  }

  /** Every format of the cache has its paths as C strings, though not in order of preference. */
  private static List<String> pathsIn(Path cache) {
    byte[] bytes;
    try {
      bytes = Files.readAllBytes(cache);
    } catch (IOException _) {
      return List.of();
    }
    // With one character for each byte, nothing is decoded but the paths that are found.
    String text = new String(bytes, StandardCharsets.ISO_8859_1);
    var paths = new ArrayList<String>();
    String end = "/" + NAME + "\0";
    for (int at = text.indexOf(end); at >= 0; at = text.indexOf(end, at + 1)) {
      int start = text.lastIndexOf('\0', at) + 1;
      paths.add(new String(bytes, start, at + end.length() - 1 - start, StandardCharsets.UTF_8));
    }
    return paths;
  }
}
