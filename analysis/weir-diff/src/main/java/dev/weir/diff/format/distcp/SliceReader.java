package dev.weir.diff.format.distcp;

import dev.weir.diff.file.FileStorage;
import dev.weir.diff.file.TensorFileContents;
import java.io.IOException;

/** Reads a {@code torch.save} archive or a safetensors file that lies within another file. */
@FunctionalInterface
public interface SliceReader {
  /** Throws {@link IllegalArgumentException} for invalid data. */
  TensorFileContents read(FileStorage slice) throws IOException;
}
