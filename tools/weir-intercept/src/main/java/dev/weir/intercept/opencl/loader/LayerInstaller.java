package dev.weir.intercept.opencl.loader;

import dev.weir.intercept.HookFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sets the variables that make a program's ICD loader load Weir's layer, for one run. */
public final class LayerInstaller {
  private static final String LIBRARY = "libweir-opencl.so";
  private static final String LAYERS = "OPENCL_LAYERS";

  private final HookFiles files;
  private @Nullable LoaderSubstitution substitution;

  /** Takes the layer from {@code files}. */
  public LayerInstaller(HookFiles files) {
    this.files = files;
  }

  /** Why the layer is not built, if it is not. */
  public Optional<String> whyAbsent() {
    Path library = files.folder().resolve(LIBRARY);
    if (Files.isRegularFile(library)) {
      return Optional.empty();
    }
    try {
      return Optional.of(Files.readString(files.folder().resolve("opencl.absent")).strip());
    } catch (IOException _) {
      return Optional.of(library + " is missing");
    }
  }

  /**
   * Lists the layer last, which is nearest to the program. It is listed as a driver too, so that a
   * loader with no layers still reveals itself; see {@code layer.c}.
   */
  public void install(Map<String, String> environment, Path socket) throws IOException {
    String library = files.forSearchPath(LIBRARY, socket).toString();
    // An outer `weir run` has its own layer in both lists.
    environment.computeIfPresent(IcdLoader.FILE_NAMES, (_, list) -> entries(list, false));
    environment.computeIfPresent(LAYERS, (_, list) -> entries(list, false));
    String machine = IcdLoader.read(library).map(IcdLoader::machine).orElse("");
    substitution =
        LoaderSubstitution.of(environment, LoaderSubstitution.LINKER_CACHE, machine).orElse(null);
    if (substitution != null) {
      substitution.apply(environment, socket.resolveSibling("loader"));
    }
    environment.merge(IcdLoader.FILE_NAMES, library, (others, own) -> others + ":" + own);
    environment.put(
        "WEIR_OPENCL_LAYERS",
        environment.merge(LAYERS, library, (others, own) -> others + ":" + own));
  }

  /** Removes the drivers that the user's environment lists by name. */
  public static void removeListedDrivers(Map<String, String> environment) {
    environment.computeIfPresent(IcdLoader.FILE_NAMES, (_, list) -> entries(list, true));
  }

  /** Says which loader was put ahead of one with no layers, if any was. */
  public Optional<String> replacementNote() {
    IcdLoader replacement = substitution == null ? null : substitution.replacement();
    return substitution == null || replacement == null
        ? Optional.empty()
        : Optional.of(
            "the OpenCL loader %s has no layers, so %s was put ahead of it"
                .formatted(substitution.layerless().file(), replacement.file()));
  }

  /** What is wrong with the loader on the library path, if it has no layers and no replacement. */
  public Optional<String> loaderProblem() {
    return substitution == null || substitution.replacement() != null
        ? Optional.empty()
        : Optional.of(substitution.layerless().explainMissingLayers());
  }

  /** The entries of a list that are Weir's layer, or those that are not; null if there are none. */
  private static @Nullable String entries(String list, boolean layer) {
    String kept =
        Stream.of(list.split(":", -1))
            .filter(entry -> !entry.isEmpty() && entry.endsWith("/" + LIBRARY) == layer)
            .collect(Collectors.joining(":"));
    return kept.isEmpty() ? null : kept;
  }
}
