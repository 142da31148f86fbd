package dev.weir.diff;

import dev.weir.diff.source.Entry;
import dev.weir.diff.source.Side;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.SequencedMap;

/** Opens tensors in any format that {@code weir diff} reads. */
public final class TensorFiles {
  private TensorFiles() {}

  /**
   * The tensors of a file, a folder, or one step of one rank, by the names that {@code weir show}
   * gives them. Only headers are read until a tensor is used. A table gives its rows.
   *
   * @throws IOException if it is broken, holds only statistics, or has a name twice, as runs do
   */
  public static SequencedMap<String, Tensor> read(Path path) throws IOException {
    var tensors = new LinkedHashMap<String, Tensor>();
    for (Entry entry : Side.read(path).select(_ -> true, null).entries) {
      if (!(entry.content() instanceof Entry.Elements elements)) {
        throw new IOException(path + ": has only the statistics of `" + entry.name() + "`");
      }
      if (tensors.put(entry.name(), elements.values()) != null) {
        throw new IOException(
            path
                + ": has `"
                + entry.name()
                + "` in several steps or ranks; name one step's folder");
      }
    }
    return Collections.unmodifiableSequencedMap(tensors);
  }
}
