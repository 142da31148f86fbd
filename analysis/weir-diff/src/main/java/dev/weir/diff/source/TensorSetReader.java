package dev.weir.diff.source;

import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.format.TensorFileFormats;
import dev.weir.diff.format.TensorFileReader;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Reads a file, a folder or a run into a {@link TensorSet}. Only headers and indexes are read. */
public final class TensorSetReader {
  private static final int MAX_NAMED = 100;

  private TensorSetReader() {}

  /**
   * Reads whatever is at a path.
   *
   * @throws IOException if it is malformed, or holds no tensors
   */
  public static TensorSet read(Path path) throws IOException {
    var collector = new TensorCollector(path);
    var walk = new FolderWalk(path);
    try {
      if (!RunFormats.read(path, collector, walk)) {
        if (Files.isDirectory(path)) {
          FolderReader.read(path, collector, walk);
        } else {
          collector.addFile(path, TensorFileReader.read(path));
        }
      }
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    }
    TensorSet set = collector.set.build();
    if (set.entries().isEmpty()) {
      throw new MalformedFileException(path, whyEmpty(set));
    }
    return set;
  }

  /** Whether a path is named as a tensor file is. */
  public static boolean hasTensorExtension(Path path) {
    return TensorFileFormats.hasTensorExtension(path);
  }

  private static String whyEmpty(TensorSet set) {
    List<String> names =
        set.unread().stream()
            .filter(entry -> ((TensorEntry.Unreadable) entry.content()).couldHoldTensors())
            .map(entry -> "`" + entry.name() + "`")
            .toList();
    String cause = set.warnings().isEmpty() ? "" : "; " + set.warnings().getFirst();
    return names.isEmpty()
        ? "holds no tensors" + cause
        : "holds no tensors that Weir reads%s; it does not read %s%s"
            .formatted(
                cause,
                String.join(", ", names.subList(0, Math.min(names.size(), MAX_NAMED))),
                names.size() > MAX_NAMED ? " and " + (names.size() - MAX_NAMED) + " more" : "");
  }
}
