package dev.weir.intercept.virtualgpu;

import dev.weir.intercept.HookFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** The built library, and the variables that make a process load it in place of NVIDIA's. */
final class VirtualGpuLibrary {
  private static final String FOLDER = "virtual-gpu";
  private static final String SONAME = "libcuda.so.1";

  /** The dynamic linker splits a list at the first three, and expands a word after the last. */
  private static final Pattern SPECIAL_TO_LINKER = Pattern.compile("[ :;$]");

  /** AddressSanitizer stops the program unless its runtime is the first library. */
  private static final Pattern MUST_BE_FIRST =
      Pattern.compile("(.*/)?lib(clang_rt\\.)?(hw)?asan[^/]*");

  private final Path folder;

  private VirtualGpuLibrary(Path folder) {
    this.folder = folder;
  }

  /** Finds it, or throws with the reason that the build left. */
  static VirtualGpuLibrary in(HookFiles files) throws IOException {
    Path folder = files.folder().resolve(FOLDER);
    if (Files.isRegularFile(folder.resolve(SONAME))) {
      return new VirtualGpuLibrary(folder);
    }
    Path reason = folder.resolveSibling(FOLDER + ".absent");
    throw new IOException(
        "--virtual-gpus needs a library that is not built: "
            + (Files.isReadable(reason)
                ? Files.readString(reason).strip()
                : folder.resolve(SONAME) + " is missing; install Weir again"));
  }

  /**
   * Preloading is what overrides the vendor's libraries, which PyTorch finds through an RPATH. The
   * search path serves those that are opened by another name, such as NVML.
   */
  void preload(Map<String, String> environment, Path socket) throws IOException {
    Path listed = hasSpecialCharacter(folder) ? linkBeside(socket) : folder;
    String inherited = environment.getOrDefault("LD_LIBRARY_PATH", "");
    // An empty entry would stand for the working directory.
    environment.put(
        "LD_LIBRARY_PATH", inherited.isEmpty() ? listed.toString() : listed + ":" + inherited);
    environment.put("TRITON_LIBCUDA_PATH", listed.toString());

    // The socket's folder may have a space, which only LD_PRELOAD cannot take.
    String library = hasSpecialCharacter(listed) ? SONAME : listed.resolve(SONAME).toString();
    environment.put("LD_PRELOAD", withLibrary(environment.getOrDefault("LD_PRELOAD", ""), library));
  }

  private Path linkBeside(Path socket) throws IOException {
    Path link = socket.resolveSibling(FOLDER);
    if (hasSpecialCharacter(Path.of(link.toString().replace(" ", "")))) {
      throw new IOException(
          "the dynamic linker cannot load the virtual GPUs from %s or %s; set TMPDIR to a folder with no `;` or `$` in its path"
              .formatted(folder, link));
    }
    return Files.isSymbolicLink(link) ? link : Files.createSymbolicLink(link, folder);
  }

  /** It goes ahead of the user's entries, which may name the vendor's own NCCL or runtime. */
  private static String withLibrary(String preloaded, String library) {
    var entries = new ArrayList<>(List.of(preloaded.split("[ :]", -1)));
    // An outer `weir run` has its own copy in the list.
    entries.removeIf(entry -> entry.isEmpty() || entry.endsWith("/" + FOLDER + "/" + SONAME));
    boolean yields = !entries.isEmpty() && MUST_BE_FIRST.matcher(entries.getFirst()).matches();
    entries.add(yields ? 1 : 0, library);
    return String.join(":", entries);
  }

  private static boolean hasSpecialCharacter(Path path) {
    return SPECIAL_TO_LINKER.matcher(path.toString()).find();
  }
}
