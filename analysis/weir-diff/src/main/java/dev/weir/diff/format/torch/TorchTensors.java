package dev.weir.diff.format.torch;

import dev.weir.diff.file.RawBytes;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.StridedLayout;
import java.nio.ByteOrder;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Builds tensors from the pickled arguments of PyTorch's {@code _rebuild} functions. */
final class TorchTensors {
  /** The index of the argument after storage, offset, shape, strides, requires_grad and hooks. */
  private static final int AFTER_HOOKS = 6;

  private final Map<String, Storage> storages;
  private final ByteOrder order;
  private final Set<String> used = new HashSet<>();

  TorchTensors(Map<String, Storage> storages, ByteOrder order) {
    this.storages = storages;
    this.order = order;
  }

  ByteOrder order() {
    return order;
  }

  /** Records the storages that no tensor uses as skipped. */
  void skipUnused(TensorFileContents contents) {
    storages.forEach(
        (key, storage) -> {
          if (!used.contains(key)) {
            contents.skip(
                "(storage " + key + ")", "belongs to no tensor that Weir found", List.of(storage));
          }
        });
  }

  /** A storage that was saved by itself is a vector. */
  TensorFileContents.FileTensor ofStorage(
      String name, TorchStorage storage, Supplier<RawBytes> bytes) {
    Optional<DataType> type = storage.type();
    if (type.isEmpty()) {
      return ofUnknownType(name, storage.className(), bytes);
    }
    var layout = new StridedLayout(storage.start(), List.of(1L), order, false, false, null);
    return new TensorFileContents.SupportedTensor(
        name, StoredTensor.of(type.get(), List.of(storage.length()), find(storage), layout));
  }

  TensorFileContents.FileTensor rebuild(
      String name, String function, List<Object> arguments, Supplier<RawBytes> bytes) {
    if (!function.matches("_rebuild_(npu_)?tensor(_v[23])?")) {
      return new TensorFileContents.UnsupportedTensor(
          name, "is a kind of tensor that Weir does not read (" + function + ")", bytes.get());
    }
    Optional<TorchStorage> storage =
        arguments.size() < 4 ? Optional.empty() : TorchStorage.of(arguments.getFirst());
    if (storage.isEmpty() || !(arguments.get(1) instanceof Long offset)) {
      throw new IllegalArgumentException("its storage or its offset is damaged");
    }
    boolean typed = function.endsWith("_v3");
    String typeName =
        typed && optional(arguments, AFTER_HOOKS) instanceof PickleValue.GlobalName own
            ? own.name()
            : typed
                ? "unknown"
                : storage.get().type().map(DataType::toString).orElse(storage.get().className());
    Optional<DataType> type = DataType.named(typeName);
    if (type.isEmpty()) {
      return ofUnknownType(name, typeName, bytes);
    }
    Object flags = optional(arguments, typed ? AFTER_HOOKS + 1 : AFTER_HOOKS);
    var layout =
        new StridedLayout(
            storage.get().start() + offset,
            numbers(arguments.get(3)),
            order,
            isSet(flags, "neg"),
            isSet(flags, "conj"),
            null);
    return new TensorFileContents.SupportedTensor(
        name, StoredTensor.of(type.get(), numbers(arguments.get(2)), find(storage.get()), layout));
  }

  Storage find(TorchStorage storage) {
    Storage found = storages.get(storage.key());
    if (found == null) {
      throw new IllegalArgumentException("its storage `" + storage.key() + "` is not in the file");
    }
    used.add(storage.key());
    return found;
  }

  private static TensorFileContents.FileTensor ofUnknownType(
      String name, String type, Supplier<RawBytes> bytes) {
    return new TensorFileContents.UnsupportedTensor(
        name, "has the type " + type + ", which Weir does not read", bytes.get());
  }

  private static Object optional(List<Object> arguments, int index) {
    return index < arguments.size() ? arguments.get(index) : PickleValue.OPAQUE;
  }

  private static boolean isSet(Object flags, String flag) {
    List<Object> pairs = flags instanceof PickleValue mapping ? mapping.pairs : List.of();
    int at = pairs.indexOf(flag);
    return at % 2 == 0 && (pairs.get(at + 1).equals(true) || pairs.get(at + 1).equals(1L));
  }

  /** Parses a tuple of integers, or a {@code torch.Size} that wraps one. */
  private static List<Long> numbers(Object value) {
    Object tuple =
        value instanceof PickleValue size && size.arguments.size() == 1
            ? size.arguments.getFirst()
            : value;
    if (!(tuple instanceof PickleValue sequence)
        || !sequence.items.stream().allMatch(Long.class::isInstance)) {
      throw new IllegalArgumentException("its shape or its strides are damaged");
    }
    return sequence.items.stream().map(Long.class::cast).toList();
  }
}
