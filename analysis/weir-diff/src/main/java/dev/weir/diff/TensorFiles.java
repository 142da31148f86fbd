package dev.weir.diff;

import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.dump.settings.NameFilter;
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
   * Reads the tensors of a file, a folder, or one step of one rank, under the names that {@code
   * weir show} prints. Only headers are read until a tensor is used. For a keyed table, the tensor
   * is its rows. The optimizer state that a dump keeps to explain differences is left out.
   *
   * <p>Any other input that could hold tensors, such as a file in another format or a numpy array
   * in a pickle, is named in a warning to the {@link System.Logger} {@code dev.weir.diff}.
   *
   * @throws IOException if the input is malformed, holds only statistics, has the same name twice
   *     (as a run of several steps or ranks does), or has a tensor of a type that Weir does not
   *     read
   */
  public static SequencedMap<String, Tensor> read(Path path) throws IOException {
    return read(path, new String[0]);
  }

  /**
   * Like {@link #read(Path)}, but skips the tensors and the unread files whose names match one of
   * the patterns, in which {@code *} matches any text.
   */
  public static SequencedMap<String, Tensor> read(Path path, String... excluded)
      throws IOException {
    var names = new NameFilter(List.of(), List.of(excluded));
    TensorSet set = TensorSetReader.read(path).withoutState().select(names::accepts, null);
    for (TensorEntry entry : set.entries()) {
      if (entry.content() instanceof TensorEntry.Unreadable content && !content.auxiliary()) {
        throw entry.unreadableError("; TensorFiles.read(path, pattern) can leave it out");
      }
    }
    for (TensorEntry entry : set.allUnread(names)) {
      if (UnreadInput.of(entry).couldHoldTensors()) {
        System.getLogger("dev.weir.diff")
            .log(System.Logger.Level.WARNING, entry.unreadableError("").getMessage());
      }
    }
    var tensors = new LinkedHashMap<String, Tensor>();
    for (TensorEntry entry : set.entries().stream().filter(TensorEntry::isReadable).toList()) {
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
