package dev.weir.diff;

import dev.weir.diff.file.DeclaredTypes;
import dev.weir.diff.format.SafetensorsWriter;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.diff.source.TensorSetReader;
import dev.weir.dump.settings.NameFilter;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;

/** Opens tensors in any format that {@code weir diff} reads, and writes them as safetensors. */
public final class TensorFiles {
  private TensorFiles() {}

  /**
   * Reads the tensors of a file, a folder, or one step of one rank, under the names that {@code
   * weir show} prints. Only headers are read until a tensor is used. For a keyed table, the tensor
   * is its rows. The optimizer state that a dump keeps to explain differences is left out.
   *
   * <p>Any other input that could hold tensors, such as a file in another format or an array of
   * strings, is named in a warning to the {@link System.Logger} {@code dev.weir.diff}.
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
    return tensorsOf(TensorSetReader.read(path), new NameFilter(List.of(), List.of(excluded)));
  }

  /**
   * Like {@link #read(Path)}, for a raw file or for numpy arrays of an opaque type. A raw file's
   * tensor is named {@code (root)}.
   *
   * @param dtype as for {@code --dtype}, such as {@code float16} or {@code *.out=int4_x2}
   * @param shape one size may be -1. With no sizes, a raw file is a vector, and an array keeps its
   *     shape
   * @throws IllegalArgumentException if the type or the shape is not valid
   * @throws IOException also if the type applies to nothing, or does not fit the input
   */
  public static SequencedMap<String, Tensor> readAs(Path path, String dtype, long... shape)
      throws IOException {
    var declared =
        new DeclaredTypes(
            List.of(dtype), shape.length == 0 ? List.of() : List.of(Arrays.toString(shape)));
    TensorSet set = TensorSetReader.read(path, declared);
    declared.requireAllUsed();
    return tensorsOf(set, NameFilter.ALL);
  }

  /**
   * Writes tensors to a safetensors file, each in its own type, and blocks until the file is on
   * disk. The tensors are read piece by piece, so they may be larger than the heap. Wider types
   * come first in the file, and otherwise the order is the map's.
   *
   * <p>An existing file is replaced in one step, and is unchanged if this throws. It may be the
   * file that the tensors came from. Tensors that were read from it cannot be used afterwards: they
   * throw, so {@link #read} it again.
   *
   * @throws IllegalArgumentException if a tensor is complex128, or is named {@code __metadata__}
   * @throws IOException if a tensor's own file cannot be read, or this one cannot be written
   */
  public static void write(Path path, Map<String, Tensor> tensors) throws IOException {
    SafetensorsWriter.write(path, tensors);
  }

  private static SequencedMap<String, Tensor> tensorsOf(TensorSet whole, NameFilter names)
      throws IOException {
    Path path = whole.path();
    TensorSet set = whole.withoutState().select(names::accepts, null);
    boolean hasValues = set.entries().stream().anyMatch(TensorEntry::isReadable);
    for (TensorEntry entry : set.entries()) {
      if (entry.content() instanceof TensorEntry.Unreadable content
          && !(content.auxiliary() && hasValues)) {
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
