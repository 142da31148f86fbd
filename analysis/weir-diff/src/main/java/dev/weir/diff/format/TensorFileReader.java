package dev.weir.diff.format;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.format.distcp.DistributedCheckpoint;
import dev.weir.diff.format.tensorflow.TfCheckpoint;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Reads a tensor file, together with the other files of its checkpoint if it has several. */
public final class TensorFileReader {
  private TensorFileReader() {}

  /** Reads a single file, the index of a sharded model, or a checkpoint by any of its names. */
  public static TensorFileContents read(Path file) throws IOException {
    return read(file, DeclaredTypes.none());
  }

  /** The same, with types for a file that does not state its own. */
  public static TensorFileContents read(Path file, DeclaredTypes declared) throws IOException {
    if (file.toString().endsWith(MultiFileModel.INDEX)) {
      return MultiFileModel.read(file);
    }
    if (KerasShards.isIndex(file)) {
      return KerasShards.read(file);
    }
    if (DistributedCheckpoint.isPart(file)) {
      Path folder = DistributedCheckpoint.folderOf(file);
      try (Stream<Path> entries = Files.list(folder)) {
        return readDistributed(folder, entries.toList());
      }
    }
    Optional<Path> checkpoint = TfCheckpoint.indexOf(file);
    return checkpoint.isPresent()
        ? TfCheckpoint.read(checkpoint.get())
        : TensorFileFormats.read(file, declared);
  }

  /** Reads the PyTorch distributed checkpoint among a folder's entries. */
  public static TensorFileContents readDistributed(Path folder, List<Path> entries)
      throws IOException {
    return DistributedCheckpoint.read(folder, entries, TensorFileFormats::readSlice);
  }
}
