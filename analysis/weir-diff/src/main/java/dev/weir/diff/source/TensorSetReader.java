package dev.weir.diff.source;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.format.ForeignFormats;
import dev.weir.diff.format.RawFile;
import dev.weir.diff.format.TensorFileFormats;
import dev.weir.diff.format.TensorFileReader;
import dev.weir.diff.result.UnreadInput;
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
    return read(path, DeclaredTypes.none());
  }

  /** The same, with types for the files that do not state their own. */
  public static TensorSet read(Path path, DeclaredTypes declared) throws IOException {
    var collector = new TensorCollector(path);
    var walk = new FolderWalk(path);
    try {
      if (!RunFormats.read(path, collector, walk)) {
        if (Files.isDirectory(path)) {
          FolderReader.read(path, collector, walk, declared);
        } else {
          TensorFileContents contents = TensorFileReader.read(path, declared);
          if (contents.tensors().isEmpty() && contents.skipped().isEmpty()) {
            throw new MalformedFileException(path, whyEmpty(contents));
          }
          collector.addFile(path, contents);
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

  /** Says what a valid file has in place of tensors, so that it is not taken for a broken one. */
  private static String whyEmpty(TensorFileContents file) {
    return switch (file.format()) {
      case GGUF ->
          "holds no tensors, only metadata, as a vocabulary does; give a file with the model's weights";
      case ONNX ->
          "holds no tensors: its graph has no initializers or constants; to see its inputs and outputs, give the .pb files of its test data";
      default ->
          file.items().keySet().stream()
              .findFirst()
              .map(key -> "holds no tensors, only plain values such as `" + key + "`")
              .orElse("holds no tensors: it was saved without any");
    };
  }

  private static String whyEmpty(TensorSet set) {
    List<UnreadInput> unread =
        set.unread().stream().map(UnreadInput::of).filter(UnreadInput::couldHoldTensors).toList();
    for (UnreadInput input : unread) {
      if (ForeignFormats.isNamedIn(input.reason())) {
        return "holds no tensors that Weir reads: `" + input.name() + "` " + input.reason();
      }
    }
    List<String> names = unread.stream().map(input -> "`" + input.name() + "`").toList();
    boolean mayBeRaw = unread.stream().anyMatch(input -> input.reason().endsWith(RawFile.REMEDY));
    String cause = set.warnings().isEmpty() ? "" : "; " + set.warnings().getFirst();
    return names.isEmpty()
        ? "holds no tensors" + cause
        : "holds no tensors that Weir reads%s; it does not read %s%s%s"
            .formatted(
                cause,
                String.join(", ", names.subList(0, Math.min(names.size(), MAX_NAMED))),
                names.size() > MAX_NAMED ? " and " + (names.size() - MAX_NAMED) + " more" : "",
                mayBeRaw ? "; " + RawFile.REMEDY : "");
  }
}
