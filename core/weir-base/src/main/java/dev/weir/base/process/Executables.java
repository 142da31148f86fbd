package dev.weir.base.process;

import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Finds the external programs that Weir runs. */
public final class Executables {
  private static final int OLDEST_LLVM = 11;
  private static final int NEWEST_LLVM = 40;

  private Executables() {}

  /**
   * The names that an LLVM tool may have: the plain one, then the versioned ones from the newest
   * down.
   */
  public static List<String> llvmToolNames(String name) {
    var names = new ArrayList<>(List.of(name));
    for (int version = NEWEST_LLVM; version >= OLDEST_LLVM; version--) {
      names.add(name + "-" + version);
    }
    return names;
  }

  /**
   * The first of these names that is a path to an executable, or an executable on the {@code PATH}.
   */
  public static Optional<Path> find(List<String> names, Map<String, String> environment) {
    for (String name : names) {
      for (String folder : environment.getOrDefault("PATH", "").split(File.pathSeparator, -1)) {
        Path program = Path.of(name.contains("/") ? "" : folder).resolve(name).toAbsolutePath();
        if (Files.isRegularFile(program) && Files.isExecutable(program)) {
          return Optional.of(program);
        }
      }
    }
    return Optional.empty();
  }
}
