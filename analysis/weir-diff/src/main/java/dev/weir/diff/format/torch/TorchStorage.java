package dev.weir.diff.format.torch;

import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.tensor.DataType;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * A pickle's reference to one of PyTorch's storages.
 *
 * @param className such as {@code FloatStorage}
 * @param start in a legacy file, where this view of the storage starts
 */
record TorchStorage(String key, String className, long start, long length) {
  private static final Map<String, DataType> TYPES =
      Map.ofEntries(
          Map.entry("Bool", DataType.BOOL),
          Map.entry("Char", DataType.INT8),
          Map.entry("QInt8", DataType.INT8),
          Map.entry("Byte", DataType.UINT8),
          Map.entry("Untyped", DataType.UINT8),
          Map.entry("QUInt8", DataType.UINT8),
          Map.entry("QUInt4x2", DataType.UINT8),
          Map.entry("QUInt2x4", DataType.UINT8),
          Map.entry("Short", DataType.INT16),
          Map.entry("Int", DataType.INT32),
          Map.entry("QInt32", DataType.INT32),
          Map.entry("Long", DataType.INT64),
          Map.entry("Half", DataType.FLOAT16),
          Map.entry("BFloat16", DataType.BFLOAT16),
          Map.entry("Float", DataType.FLOAT32),
          Map.entry("Double", DataType.FLOAT64),
          Map.entry("ComplexFloat", DataType.COMPLEX64),
          Map.entry("ComplexDouble", DataType.COMPLEX128));

  /**
   * Parses a persistent id: ("storage", class, key, device, length), followed in a legacy file by a
   * view or None.
   */
  static Optional<TorchStorage> of(Object value) {
    List<Object> id = PickleValue.itemsOf(value);
    if (!(value instanceof PickleValue reference && reference.persistent)
        || (!id.isEmpty() && id.getFirst().equals("module"))) {
      return Optional.empty();
    }
    if (id.size() < 5
        || !(id.get(1) instanceof PickleValue.GlobalName kind)
        || !(id.get(2) instanceof String key)
        || !(id.get(4) instanceof Long length)) {
      throw new IllegalArgumentException("a reference to a storage is damaged");
    }

    List<Object> view = id.size() > 5 ? PickleValue.itemsOf(id.get(5)) : List.of();
    return Optional.of(
        view.size() == 3 && view.get(1) instanceof Long start && view.get(2) instanceof Long size
            ? new TorchStorage(key, kind.name(), start, size)
            : new TorchStorage(key, kind.name(), 0, length));
  }

  /** The type of its elements, if Weir knows its class. */
  Optional<DataType> type() {
    return Optional.ofNullable(TYPES.get(className.replace("Storage", "")));
  }
}
