package dev.weir.diff.format.torch;

import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.NarrowType;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.StridedLayout;
import java.nio.ByteOrder;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Builds strided tensors from the pickled arguments of PyTorch's {@code _rebuild} functions. */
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

  /** The size of all the storages together. */
  long storedBytes() {
    return storages.values().stream().mapToLong(Storage::size).sum();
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
  StoredTensor ofStorage(TorchStorage storage) {
    var layout = new StridedLayout(storage.start(), List.of(1L), order, false, false, null);
    return view(typeNameOf(storage), List.of(storage.length()), find(storage), layout);
  }

  StoredTensor rebuild(String function, List<Object> arguments) {
    if (!function.matches("_rebuild_(npu_)?tensor(_v[23])?")) {
      throw UnsupportedTensorException.ofKind(function);
    }
    boolean typed = function.endsWith("_v3");
    String typeName = typeNameOf(storageOf(arguments));
    if (typed) {
      typeName =
          optional(arguments, AFTER_HOOKS) instanceof PickleValue.GlobalName own
              ? own.name()
              : "unknown";
    }
    return strided(typeName, arguments, optional(arguments, typed ? AFTER_HOOKS + 1 : AFTER_HOOKS));
  }

  /** A tensor that is a part of another, such as a sparse tensor's indices. */
  StoredTensor part(Object value) {
    Object inner =
        value instanceof PickleValue parameter
                && parameter.called().name().equals("_rebuild_parameter")
            ? optional(parameter.arguments, 0)
            : value;
    if (!(inner instanceof PickleValue tensor)) {
      throw new IllegalArgumentException("a part of it is not a tensor");
    }
    return rebuild(tensor.called().name(), tensor.arguments);
  }

  /** The view that arguments describe if they start with storage, offset, shape and strides. */
  StoredTensor strided(String typeName, List<Object> arguments, Object flags) {
    TorchStorage storage = storageOf(arguments);
    var layout =
        new StridedLayout(
            storage.start() + (Long) arguments.get(1),
            numbers(arguments.get(3)),
            order,
            isSet(flags, "neg"),
            isSet(flags, "conj"),
            null);
    return view(typeName, numbers(arguments.get(2)), find(storage), layout);
  }

  /** A view whose type has one of PyTorch's names. */
  static StoredTensor view(
      String typeName, List<Long> shape, Storage storage, StridedLayout layout) {
    if (typeName.equals("float4_e2m1fn_x2")) {
      return NarrowType.FLOAT4_E2M1FN.packedAlongLastAxis(
          StoredTensor.of(DataType.UINT8, shape, storage, layout));
    }
    DataType type =
        DataType.named(typeName).orElseThrow(() -> UnsupportedTensorException.ofType(typeName));
    return StoredTensor.of(type, shape, storage, layout);
  }

  static TorchStorage storageOf(List<Object> arguments) {
    if (optional(arguments, 0) instanceof PickleValue call
        && call.called().name().equals("_load_from_bytes")) {
      throw UnsupportedTensorException.ofKind("pickled without torch.save");
    }
    Optional<TorchStorage> storage =
        arguments.size() < 4 ? Optional.empty() : TorchStorage.of(arguments.getFirst());
    if (storage.isEmpty() || !(arguments.get(1) instanceof Long)) {
      throw new IllegalArgumentException("its storage or its offset is damaged");
    }
    return storage.get();
  }

  static String typeNameOf(TorchStorage storage) {
    return storage.type().map(DataType::toString).orElse(storage.className());
  }

  Storage find(TorchStorage storage) {
    Storage found = storages.get(storage.key());
    if (found == null) {
      throw new IllegalArgumentException("its storage `" + storage.key() + "` is not in the file");
    }
    used.add(storage.key());
    return found;
  }

  static Object optional(List<Object> arguments, int index) {
    return index < arguments.size() ? arguments.get(index) : PickleValue.OPAQUE;
  }

  private static boolean isSet(Object flags, String flag) {
    List<Object> pairs = flags instanceof PickleValue mapping ? mapping.pairs : List.of();
    int at = pairs.indexOf(flag);
    return at % 2 == 0 && (pairs.get(at + 1).equals(true) || pairs.get(at + 1).equals(1L));
  }

  /** Parses a tuple of integers, or a {@code torch.Size} that wraps one. */
  static List<Long> numbers(Object value) {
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
