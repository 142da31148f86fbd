package dev.weir.diff.file;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.LinkedHashMap;
import java.util.SequencedMap;

/**
 * Remembers when this process wrote each tensor file. A tensor opens its file by name whenever it
 * is used, so after a replacement it would take other bytes for its own. Inodes and times cannot
 * tell, since some file systems reuse or change them.
 */
public final class ReplacedFiles {
  private static final int MAX_FILES = 1 << 16;

  /** The number of each file's last write, by real path, oldest first. */
  private static final SequencedMap<Path, Long> LAST_WRITES = new LinkedHashMap<>();

  private static long writes;

  private ReplacedFiles() {}

  /** Renames a finished file to its target in one step. */
  public static synchronized void replace(Path finished, Path target) throws IOException {
    Files.move(finished, target, StandardCopyOption.ATOMIC_MOVE);
    // A new file counts too, since a deleted one of that name may still have tensors.
    LAST_WRITES.putLast(target.toRealPath(), ++writes);
    if (LAST_WRITES.size() > MAX_FILES) {
      LAST_WRITES.pollFirstEntry();
    }
  }

  /** How many files have been written so far. */
  static synchronized long writes() {
    return writes;
  }

  /** Whether a file was written after {@link #writes} gave this count. */
  static synchronized boolean isWrittenAfter(Path file, long count) throws IOException {
    return writes > count && LAST_WRITES.getOrDefault(file.toRealPath(), 0L) > count;
  }
}
