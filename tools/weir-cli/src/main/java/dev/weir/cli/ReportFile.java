package dev.weir.cli;

import dev.weir.base.file.PrivateFiles;
import dev.weir.results.AtomicFile;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * Writes the file of {@code weir report}, unless that would destroy what the report is made from.
 */
final class ReportFile {
  private ReportFile() {}

  static void write(Path file, List<Path> inputs, AtomicFile.ContentWriter contents)
      throws IOException {
    if (!Files.isDirectory(file.toAbsolutePath().resolveSibling(""))) {
      throw new IOException(file + ": its folder does not exist");
    }
    if (Files.exists(file)) {
      requireReplaceable(file, inputs);
    }
    AtomicFile.replace(file, contents, PrivateFiles.sharedPermissions(file));
  }

  private static void requireReplaceable(Path file, List<Path> inputs) throws IOException {
    if (!Files.isRegularFile(file)) {
      throw new IOException(file + ": is not a regular file, so a report cannot take its place");
    }
    boolean isReport =
        file.getFileName().toString().matches("(?s).*\\.(html|sarif)|weir-timeline\\.json");
    for (Path input : inputs) {
      if (Files.isSameFile(input, file)
          || (!isReport && file.toRealPath().startsWith(input.toRealPath()))) {
        throw new IOException(file + ": is what the report is made from; choose another --out");
      }
    }
  }
}
