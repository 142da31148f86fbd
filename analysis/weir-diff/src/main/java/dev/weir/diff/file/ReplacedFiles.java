package dev.weir.diff.file;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.HashMap;
import java.util.Map;

/**
 * Counts how often this process has replaced each tensor file. A tensor opens its file by name
 * whenever it is used, so after a replacement it would take other bytes for its own.
 */
public final class ReplacedFiles {
  /** By real path. Inodes and times cannot stand in: some file systems reuse or change them. */
  private static final Map<Path, Long> VERSIONS = new HashMap<>();

  private ReplacedFiles() {}

  /** Renames a finished file to its target in one step. */
  public static synchronized void replace(Path finished, Path target) throws IOException {
    boolean existed = Files.exists(target);
    Files.move(finished, target, StandardCopyOption.ATOMIC_MOVE);
    if (existed) {
      VERSIONS.merge(target.toRealPath(), 1L, Long::sum);
    }
  }

  static synchronized long versionOf(Path file) throws IOException {
    return VERSIONS.isEmpty() ? 0 : VERSIONS.getOrDefault(file.toRealPath(), 0L);
  }
}
