package dev.weir.diff.format.torch;

import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.pickle.PickleBudget;
import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.diff.file.pickle.PickledBytes;
import dev.weir.dump.format.UniqueNames;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.Collections;
import java.util.HexFormat;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;

/** Finds the tensors in a saved object, and names each by the path of keys that leads to it. */
final class StateDictFlattener {
  /** Items only help to explain a difference, so a file's first ones are enough. */
  private static final int MAX_ITEMS = 10_000;

  private final TorchTensors tensors;
  private final SparseTensors sparse;
  private final NumpyArrays numpy;
  private final TensorFileContents contents = new TensorFileContents();
  private final UniqueNames names = new UniqueNames();
  private final KeyPath path = new KeyPath();

  /** Objects that are being traversed, and objects that were found to hold no tensor. */
  private final Set<PickleValue> visited = Collections.newSetFromMap(new IdentityHashMap<>());

  private final PickleBudget budget;
  private final PickleDigest digest;
  private final PlainNumbers numbers;

  private StateDictFlattener(TorchTensors tensors, PickledBytes bytes, long pickleBytes) {
    this.tensors = tensors;
    sparse = new SparseTensors(tensors);
    numpy = new NumpyArrays(bytes);
    budget = new PickleBudget(pickleBytes);
    digest = new PickleDigest(tensors, budget);
    numbers = new PlainNumbers(budget);
  }

  static TensorFileContents of(
      Object saved, long pickleBytes, PickledBytes bytes, TorchTensors tensors) throws IOException {
    var flattener = new StateDictFlattener(tensors, bytes, pickleBytes);
    flattener.visit(saved, 0);
    QuantizedTensors.markOutputParameters(flattener.contents.tensors());
    tensors.skipUnused(flattener.contents);
    return flattener.contents;
  }

  private void visit(Object value, int depth) throws IOException {
    budget.countVisit(depth);
    if (value instanceof PickleValue object && visited.add(object)) {
      long before = budget.tensors();
      enter(object, object.callee, object.arguments, depth + 1);
      if (budget.tensors() > before) {
        visited.remove(object);
      }
    } else if (value instanceof PickleValue.Blob) {
      skip(value, "is a string of bytes within a pickle");
    } else if (KeyPath.isPlain(value)) {
      addItem(() -> value instanceof String ? "\"" + value + "\"" : value.toString());
    }
  }

  private void addItem(MalformedFileException.ReadAction<String> text) throws IOException {
    if (contents.items().size() < MAX_ITEMS && path.isShort()) {
      String name = name();
      contents.items().put(name, MalformedFileException.withContext("`" + name + "`", text));
    }
  }

  private void enter(PickleValue object, Object callee, List<Object> arguments, int depth)
      throws IOException {
    PickleValue.GlobalName called =
        callee instanceof PickleValue.GlobalName known ? known : new PickleValue.GlobalName("", "");
    String function = called.module().startsWith("torch") ? called.name() : "";
    Optional<TorchStorage> storage = TorchStorage.of(object);
    if (storage.isPresent()) {
      add(object, () -> tensors.ofStorage(storage.get()));
    } else if (function.startsWith("_rebuild_from_type") && arguments.size() > 2) {
      budget.countVisit(depth);
      enter(object, arguments.getFirst(), PickleValue.itemsOf(arguments.get(2)), depth + 1);
      visit(arguments.getLast(), depth);
    } else if ((function.startsWith("_rebuild_parameter")
            || function.startsWith("_rebuild_device_tensor_from_"))
        && !arguments.isEmpty()) {
      visit(arguments.getFirst(), depth);
      if (function.endsWith("_with_state")) {
        visit(arguments.getLast(), depth);
      }
    } else if (function.equals("_rebuild_qtensor")) {
      add(object, () -> QuantizedTensors.rebuild(tensors, arguments));
    } else if (function.equals("_rebuild_sparse_tensor")) {
      addAll(object, false, () -> sparse.rebuild(arguments));
    } else if (function.startsWith("_rebuild_") && !function.equals("_rebuild_wrapper_subclass")) {
      add(object, () -> tensors.rebuild(function, arguments));
    } else if (NumpyArrays.isArray(object)) {
      addAll(object, true, () -> Map.of("", numpy.array(object)));
    } else if (called.module().equals("array")) {
      addUnsupported(
          newName(), "is a pickled Python array, which Weir does not read", object, true);
    } else if (called.module().equals("_codecs")) {
      // This is how the protocols before 3 write bytes.
      skip(object, "is a string of bytes within a pickle");
    } else if (numbers.isArray(object, depth) && !path.isParameterIndex()) {
      skip(object, "is a long list of plain numbers");
    } else if (PlainNumbers.isTable(object)) {
      skip(object, "is a large dictionary of plain numbers");
    } else if (NumpyArrays.isScalar(object)) {
      addItem(() -> numpy.scalarText(object).orElseGet(() -> hashText(object)));
    } else if (called.module().equals("datetime")) {
      addItem(() -> hashText(object));
    } else {
      visitParts(object, called, arguments, depth);
    }
  }

  /** Describes an object that is pickled as bytes, but holds only one value, such as a time. */
  private String hashText(PickleValue object) {
    String hash = HexFormat.of().toHexDigits(digest.of(object).description().hashCode());
    return "a " + object.called().name() + " with the hash " + hash;
  }

  private void visitParts(
      PickleValue object, PickleValue.GlobalName called, List<Object> arguments, int depth)
      throws IOException {
    if (called.name().equals("OrderedDict") && arguments.size() == 1) {
      // Python 2 passed its constructor a list of pairs.
      for (Object pair : PickleValue.itemsOf(arguments.getFirst())) {
        visitPairs(PickleValue.itemsOf(pair), depth);
      }
    } else {
      visitItems(arguments, depth);
    }
    visitItems(object.items, depth);
    visitPairs(object.pairs, depth);
    visit(object.state, depth);
    if (object.callee instanceof PickleValue) {
      visitUnder("(callee)", object.callee, depth);
    }
  }

  private void visitItems(List<Object> items, int depth) throws IOException {
    for (int i = 0; i < items.size(); i++) {
      visitUnder(Integer.toString(i), items.get(i), depth);
    }
  }

  private void visitPairs(List<Object> pairs, int depth) throws IOException {
    for (int i = 0; i + 1 < pairs.size(); i += 2) {
      String key = KeyPath.format(pairs.get(i));
      if (key == null) {
        visitUnder("(key " + i / 2 + ")", pairs.get(i), depth);
      }
      visitUnder(key == null ? Integer.toString(i / 2) : key, pairs.get(i + 1), depth);
    }
  }

  private void visitUnder(String key, Object value, int depth) throws IOException {
    budget.countText(key);
    path.push(key);
    visit(value, depth);
    path.pop();
  }

  private void add(PickleValue object, Supplier<StoredTensor> read) throws IOException {
    addAll(object, false, () -> Map.of("", read.get()));
  }

  /** Adds the tensors that an object is read as, given by what each adds to the object's name. */
  private void addAll(
      PickleValue object,
      boolean auxiliary,
      MalformedFileException.ReadAction<Map<String, StoredTensor>> read)
      throws IOException {
    String name = newName();
    try {
      for (var part : MalformedFileException.withContext("`" + name + "`", read).entrySet()) {
        String partName = part.getKey().isEmpty() ? name : names.unique(name + part.getKey());
        contents.tensors().add(new TensorFileContents.SupportedTensor(partName, part.getValue()));
      }
    } catch (UnsupportedTensorException unsupported) {
      addUnsupported(name, unsupported.reason, object, auxiliary);
    }
  }

  private void addUnsupported(String name, String reason, PickleValue object, boolean auxiliary) {
    contents
        .tensors()
        .add(new TensorFileContents.UnsupportedTensor(name, reason, digest.of(object), auxiliary));
  }

  private void skip(Object value, String reason) {
    contents
        .skipped()
        .add(new TensorFileContents.SkippedBytes(newName(), reason, digest.of(value), true, true));
  }

  private String newName() {
    budget.countTensor();
    if (!path.isShort()) {
      throw new IllegalArgumentException(
          "a name has more than " + KeyPath.MAX_CHARS + " characters");
    }
    return names.unique(name());
  }

  private String name() {
    String name = path.name();
    budget.countText(name);
    return name;
  }
}
