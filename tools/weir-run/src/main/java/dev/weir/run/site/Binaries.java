package dev.weir.run.site;

import java.io.File;
import java.util.HashMap;
import java.util.Map;

/**
 * The binaries that a run's live processes have loaded. Each has a symbol table and an {@code
 * addr2line}, so processes share them. Safe for many threads.
 */
public final class Binaries {
  /** A file that is built again under the same name is another binary. */
  private record Version(String file, long modified, long bytes) {}

  private final Map<Version, Binary> open = new HashMap<>();
  private final Map<Binary, Integer> users = new HashMap<>();

  /** Starts with none open. */
  public Binaries() {}

  synchronized Binary acquire(String file) {
    var found = new File(file);
    Binary binary =
        open.computeIfAbsent(
            new Version(file, found.lastModified(), found.length()), _ -> new Binary(file));
    users.merge(binary, 1, Integer::sum);
    return binary;
  }

  synchronized void release(Binary binary) {
    if (users.computeIfPresent(binary, (_, count) -> count == 1 ? null : count - 1) == null) {
      open.values().remove(binary);
      binary.close();
    }
  }
}
