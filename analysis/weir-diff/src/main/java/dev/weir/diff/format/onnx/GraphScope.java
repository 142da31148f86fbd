package dev.weir.diff.format.onnx;

import dev.weir.diff.file.TensorFileContents.FileTensor;
import dev.weir.diff.file.TensorFileContents.SupportedTensor;
import dev.weir.diff.file.TensorUse;
import dev.weir.tensor.data.StoredTensor;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** The stored tensors that a graph's nodes can name: its own, and those of the graphs around it. */
final class GraphScope {
  private static final int MAX_DEPTH = 64;

  private final List<FileTensor> fileTensors;
  private final @Nullable GraphScope outer;
  private final int depth;
  private final String prefix;
  private final Map<String, Integer> indexByName = new HashMap<>();

  /**
   * Creates an outermost scope, which adds its tensors to the file's.
   *
   * @param prefix what the names of its tensors start with in the file
   */
  GraphScope(List<FileTensor> fileTensors, String prefix) {
    this(fileTensors, prefix, null, 0);
  }

  private GraphScope(
      List<FileTensor> fileTensors, String prefix, @Nullable GraphScope outer, int depth) {
    this.fileTensors = fileTensors;
    this.prefix = prefix;
    this.outer = outer;
    this.depth = depth;
  }

  /** The scope of a graph within this one. */
  GraphScope inner() {
    if (depth == MAX_DEPTH) {
      throw new IllegalArgumentException(
          "has graphs that are nested more than " + MAX_DEPTH + " deep, which is the limit");
    }
    return new GraphScope(fileTensors, prefix, this, depth + 1);
  }

  /** The name that a value of this graph has in the file. */
  String qualified(String name) {
    return prefix + name;
  }

  /** Adds a tensor to the file, as the value of a name in this graph. */
  void define(String name, FileTensor tensor) {
    indexByName.put(name, fileTensors.size());
    fileTensors.add(tensor);
  }

  /** The stored values of a name, unless it is computed or cannot be read. */
  Optional<StoredTensor> valuesOf(String name) {
    return tensorAt(indexOf(name)).map(SupportedTensor::tensor);
  }

  /** Says what a stored tensor is for. Codes stay the codes that they were first found to be. */
  void mark(String name, TensorUse use) {
    int index = indexOf(name);
    tensorAt(index)
        .filter(old -> !(old.use() instanceof TensorUse.Codes))
        .ifPresent(
            old -> fileTensors.set(index, new SupportedTensor(old.name(), old.tensor(), use)));
  }

  private int indexOf(String name) {
    Integer index = name.isEmpty() ? null : indexByName.get(name);
    return index != null ? index : outer == null ? -1 : outer.indexOf(name);
  }

  private Optional<SupportedTensor> tensorAt(int index) {
    return index >= 0 && fileTensors.get(index) instanceof SupportedTensor tensor
        ? Optional.of(tensor)
        : Optional.empty();
  }
}
