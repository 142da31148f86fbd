package dev.weir.diff.source;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;

/** Tries the reader of each tool's folder layout in turn. */
final class RunFormats {
  private RunFormats() {}

  /**
   * Reads a run, and lists the files in it that its reader did not claim.
   *
   * @return false if the path is not a run, or a part of one, in any known layout
   */
  static boolean read(Path path, TensorCollector into, FolderWalk walk) throws IOException {
    if (MxRecReader.read(path, into) || MsprobeReader.read(path, into)) {
      Path folder = Files.isDirectory(path) ? path : path.resolveSibling(MsprobeIndex.TENSORS);
      if (Files.isDirectory(folder)) {
        into.claims.listUnclaimed(folder, walk);
      }
      return true;
    }
    Optional<Path> folder = WeirRunReader.read(path, into);
    if (folder.isEmpty() && !SparseTableReader.read(path, into)) {
      return false;
    }
    into.claims.listUnclaimed(folder.orElse(path), walk);
    return true;
  }
}
