package dev.weir.intercept.symbol;

import java.io.File;
import java.util.HashMap;
import java.util.Map;

/**
 * The executables and libraries that a run's live processes have loaded. Each has a symbol table
 * and an {@code addr2line}, so processes share them. Safe for many threads.
 */
public final class LoadedModules {
  /** A file that is built again under the same name is another module. */
  private record FileVersion(String file, long modified, long bytes) {}

  private final Map<FileVersion, LoadedModule> open = new HashMap<>();
  private final Map<LoadedModule, Integer> users = new HashMap<>();

  /** Starts with none open. */
  public LoadedModules() {}

  synchronized LoadedModule acquire(String file) {
    var found = new File(file);
    LoadedModule module =
        open.computeIfAbsent(
            new FileVersion(file, found.lastModified(), found.length()),
            _ -> new LoadedModule(file));
    users.merge(module, 1, Integer::sum);
    return module;
  }

  synchronized void release(LoadedModule module) {
    if (users.computeIfPresent(module, (_, count) -> count == 1 ? null : count - 1) == null) {
      open.values().remove(module);
      module.close();
    }
  }
}
