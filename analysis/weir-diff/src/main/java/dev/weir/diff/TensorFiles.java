package dev.weir.diff;

import dev.weir.diff.compare.UnreadInput;
import dev.weir.diff.source.TensorEntry;
import dev.weir.diff.source.TensorSet;
import dev.weir.dump.format.NameFilter;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;

/** Opens tensors in any format that {@code weir diff} reads. */
public final class TensorFiles {
  private TensorFiles() {}

  /**
   * The tensors of a file, a folder, or one step of one rank, by the names that {@code weir show}
   * gives them. Only headers are read until a tensor is used. A table gives its rows.
   *
   * <p>Whatever else could hold tensors, such as a file in another format or a numpy array in a
   * pickle, is named in a warning to the {@link System.Logger} {@code dev.weir.diff}.
   *
   * @throws IOException if it is broken, holds only statistics, has a name twice, as runs do, or
   *     has a tensor of a type that Weir does not read
   */
  public static SequencedMap<String, Tensor> read(Path path) throws IOException {
    return read(path, new String[0]);
  }

  /**
   * The same as {@link #read(Path)}, less the tensors and the unread files whose names match a
   * pattern, in which {@code *} is any text.
   */
  public static SequencedMap<String, Tensor> read(Path path, String... excluded)
      throws IOException {
    var names = new NameFilter(List.of(), List.of(excluded));
    TensorSet side = TensorSet.read(path).select(names::takes, null);
    for (TensorEntry entry : side.entries) {
      if (entry.content() instanceof TensorEntry.Unreadable content && !content.auxiliary()) {
        throw TensorSet.refusal(entry, "; TensorFiles.read(path, pattern) can leave it out");
      }
    }
    for (TensorEntry entry : side.passedOver(names)) {
      if (UnreadInput.of(entry).couldHoldTensors()) {
        System.getLogger("dev.weir.diff")
            .log(System.Logger.Level.WARNING, TensorSet.refusal(entry, "").getMessage());
      }
    }
    side.entries.removeIf(entry -> !entry.isReadable());
    var tensors = new LinkedHashMap<String, Tensor>();
    for (TensorEntry entry : side.entries) {
      if (!(entry.content() instanceof TensorEntry.Elements elements)) {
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
