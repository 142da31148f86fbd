package dev.weir.diff.format.distcp;

import dev.weir.diff.file.MalformedFileException.ReadAction;
import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.TensorFileContents.FileTensor;
import dev.weir.diff.file.TensorFileContents.SupportedTensor;
import dev.weir.diff.file.TensorFileContents.UnsupportedTensor;
import dev.weir.tensor.data.Box;
import dev.weir.tensor.data.ConcatenatedStorage;
import dev.weir.tensor.data.Storage;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A value of the flattened state dict, before its chunks are read.
 *
 * @param type PyTorch's name for a tensor's type; null for any other value, which has one chunk
 */
record SavedValue(@Nullable String type, List<Long> shape, List<SavedChunk> chunks) {
  /**
   * What one rank wrote of a value.
   *
   * @param bytes equal for two ranks' copies of one chunk
   * @param contents parses those bytes
   */
  record SavedChunk(Box box, Path file, Storage bytes, ReadAction<TensorFileContents> contents) {
    /** A chunk that is a tensor of a safetensors file. */
    static SavedChunk of(Box box, Path file, FileTensor tensor) {
      Storage bytes =
          switch (tensor) {
            case SupportedTensor supported ->
                new ConcatenatedStorage(List.of(supported.tensor()), 0);
            case UnsupportedTensor(_, _, RawBytes raw, _) -> raw.parts().getFirst();
          };
      return new SavedChunk(
          box,
          file,
          bytes,
          () -> {
            var contents = new TensorFileContents();
            contents.tensors().add(tensor);
            return contents;
          });
    }
  }

  /** PyTorch counts packed float4 in pairs along the last axis, and Weir counts its values. */
  static List<Long> unpacked(List<Long> pairs) {
    var values = new ArrayList<>(pairs);
    if (!values.isEmpty()) {
      values.add(2 * values.removeLast());
    }
    return values;
  }
}
