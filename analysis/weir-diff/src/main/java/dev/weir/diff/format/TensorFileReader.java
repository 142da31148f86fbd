package dev.weir.diff.format;

import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.format.tensorflow.TfCheckpoint;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Optional;

/** Reads a tensor file, together with the other files of its checkpoint if it has several. */
public final class TensorFileReader {
  private TensorFileReader() {}

  /**
   * Reads a single file, the index of a sharded model, or a TensorFlow checkpoint by any of its
   * names.
   */
  public static TensorFileContents read(Path file) throws IOException {
    if (file.toString().endsWith(MultiFileModel.INDEX)) {
      return MultiFileModel.read(file);
    }
    Optional<Path> checkpoint = TfCheckpoint.indexOf(file);
    return checkpoint.isPresent()
        ? TfCheckpoint.read(checkpoint.get())
        : TensorFileFormats.read(file);
  }
}
