package dev.weir.diff.format.torch;

import dev.weir.diff.file.MalformedFileException;
import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.pickle.PickleBudget;
import dev.weir.diff.file.pickle.PickleValue;
import dev.weir.dump.format.UniqueNames;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Finds the tensors in a saved object, and names each by the path of keys that leads to it. */
final class StateDictFlattener {
  private static final int MAX_NAME_CHARS = 4096;

  /** A list with this many numbers counts as an array, and a shorter one as settings. */
  private static final int ARRAY_NUMBERS = 32;

  /** Settings are often a dictionary of numbers, so a dictionary needs more to count as data. */
  private static final int TABLE_NUMBERS = 100;

  /** Items only help to explain a difference, so a file's first ones are enough. */
  private static final int MAX_ITEMS = 10_000;

  /** The attributes in which a {@code torch.nn.Module} keeps its children. Names omit them. */
  private static final Set<String> MODULE_CONTAINERS =
      Set.of("_modules", "_parameters", "_buffers");

  private final TorchTensors tensors;
  private final TensorFileContents contents = new TensorFileContents();
  private final UniqueNames names = new UniqueNames();
  private final List<String> path = new ArrayList<>();

  /** Objects that are being traversed, and objects that were found to hold no tensor. */
  private final Set<PickleValue> visited = Collections.newSetFromMap(new IdentityHashMap<>());

  /**
   * How many numbers each list holds, capped at {@link #ARRAY_NUMBERS}; -1 if it holds anything
   * else.
   */
  private final Map<PickleValue, Integer> numberCounts = new HashMap<>();

  private final PickleBudget budget;
  private final PickleDigest digest;

  private StateDictFlattener(TorchTensors tensors, long pickleBytes) {
    this.tensors = tensors;
    budget = new PickleBudget(pickleBytes);
    digest = new PickleDigest(tensors, budget);
  }

  static TensorFileContents of(Object saved, long pickleBytes, TorchTensors tensors)
      throws IOException {
    var flattener = new StateDictFlattener(tensors, pickleBytes);
    flattener.visit(saved, 0);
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
    } else if (isPlain(value)) {
      addItem(value instanceof String ? "\"" + value + "\"" : value.toString());
    }
  }

  private void addItem(String text) {
    if (contents.items().size() < MAX_ITEMS && hasShortName()) {
      contents.items().put(name(), text);
    }
  }

  private void enter(PickleValue object, Object callee, List<Object> arguments, int depth)
      throws IOException {
    PickleValue.GlobalName called =
        callee instanceof PickleValue.GlobalName known ? known : new PickleValue.GlobalName("", "");
    String function = called.module().startsWith("torch") ? called.name() : "";
    Optional<TorchStorage> storage = TorchStorage.of(object);
    if (storage.isPresent()) {
      add(name -> tensors.ofStorage(name, storage.get(), () -> digest.of(object)));
    } else if (function.startsWith("_rebuild_from_type") && arguments.size() > 2) {
      budget.countVisit(depth);
      enter(object, arguments.getFirst(), PickleValue.itemsOf(arguments.get(2)), depth + 1);
      visit(arguments.getLast(), depth);
    } else if ((function.startsWith("_rebuild_parameter")
            || function.equals("_rebuild_device_tensor_from_cpu_tensor"))
        && !arguments.isEmpty()) {
      visit(arguments.getFirst(), depth);
      if (function.endsWith("_with_state")) {
        visit(arguments.getLast(), depth);
      }
    } else if (function.startsWith("_rebuild_") && !function.equals("_rebuild_wrapper_subclass")) {
      add(name -> tensors.rebuild(name, function, arguments, () -> digest.of(object)));
    } else if (isArray(called)) {
      String reason =
          "is a pickled %s array, which Weir does not read"
              .formatted(called.module().equals("array") ? "Python" : "numpy");
      add(name -> new TensorFileContents.UnsupportedTensor(name, reason, digest.of(object), true));
    } else if (called.module().equals("_codecs")) {
      // This is how the protocols before 3 write bytes.
      skip(object, "is a string of bytes within a pickle");
    } else if (countNumbers(object, depth) == ARRAY_NUMBERS && !isParameterIndex()) {
      skip(object, "is a long list of plain numbers");
    } else if (isTableOfNumbers(object)) {
      skip(object, "is a large dictionary of plain numbers");
    } else if (isSingleValue(called)) {
      String hash = HexFormat.of().toHexDigits(digest.of(object).description().hashCode());
      addItem("a " + called.name() + " with the hash " + hash);
    } else {
      visitParts(object, called, arguments, depth);
    }
  }

  private static boolean isArray(PickleValue.GlobalName called) {
    return called.module().equals("array")
        || (called.module().startsWith("numpy")
            && called.name().matches("_reconstruct|_frombuffer"));
  }

  /** Types that are pickled as bytes, but hold only one number or one time. */
  private static boolean isSingleValue(PickleValue.GlobalName called) {
    return called.module().equals("datetime")
        || (called.module().startsWith("numpy") && called.name().equals("scalar"));
  }

  private static boolean isPlain(Object value) {
    return value instanceof String || value instanceof Number || value instanceof Boolean;
  }

  private static boolean isTableOfNumbers(PickleValue object) {
    List<Object> pairs = object.pairs;
    return pairs.size() >= 2 * TABLE_NUMBERS
        && object.items.isEmpty()
        && IntStream.range(0, pairs.size())
            .allMatch(i -> i % 2 == 0 ? isPlain(pairs.get(i)) : pairs.get(i) instanceof Double);
  }

  /** Whether the current list is an optimizer's list of parameter indices. */
  private boolean isParameterIndex() {
    return path.contains("param_groups") && path.getLast().equals("params");
  }

  private int countNumbers(PickleValue list, int depth) {
    if (!list.callee.equals(PickleValue.OPAQUE)
        || !list.pairs.isEmpty()
        || !list.arguments.isEmpty()) {
      return -1;
    }
    Integer known = numberCounts.putIfAbsent(list, -1);
    if (known != null) {
      return known;
    }
    int count = 0;
    for (Object item : list.items) {
      budget.countVisit(depth);
      int more =
          item instanceof PickleValue inner
              ? countNumbers(inner, depth + 1)
              : item instanceof Number ? 1 : -1;
      if (more < 0) {
        return -1;
      }
      count = Math.min(ARRAY_NUMBERS, count + more);
    }
    numberCounts.put(list, count);
    return count;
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
      String key = formatKey(pairs.get(i), true);
      if (key == null) {
        visitUnder("(key " + i / 2 + ")", pairs.get(i), depth);
      }
      visitUnder(key == null ? Integer.toString(i / 2) : key, pairs.get(i + 1), depth);
    }
  }

  /**
   * Formats a plain value or a tuple of plain values. Returns null for any other key, which is then
   * named by its position.
   */
  private static @Nullable String formatKey(Object key, boolean mayBeTuple) {
    if (isPlain(key)) {
      return key.toString();
    }
    var parts = new StringJoiner(",", "(", ")");
    for (Object item : mayBeTuple ? PickleValue.itemsOf(key) : List.of()) {
      String part = formatKey(item, false);
      if (part == null || parts.length() > MAX_NAME_CHARS) {
        return null;
      }
      parts.add(part);
    }
    return parts.length() > 2 ? parts.toString() : null;
  }

  private void visitUnder(String key, Object value, int depth) throws IOException {
    budget.countText(key);
    path.add(key);
    visit(value, depth);
    path.removeLast();
  }

  private void add(Function<String, TensorFileContents.FileTensor> make) throws IOException {
    String name = newName();
    contents
        .tensors()
        .add(MalformedFileException.withContext("`" + name + "`", () -> make.apply(name)));
  }

  private void skip(Object value, String reason) {
    contents
        .skipped()
        .add(new TensorFileContents.SkippedBytes(newName(), reason, digest.of(value), true));
  }

  private String newName() {
    budget.countTensor();
    if (!hasShortName()) {
      throw new IllegalArgumentException("a name has more than " + MAX_NAME_CHARS + " characters");
    }
    return names.unique(name());
  }

  private boolean hasShortName() {
    return path.stream().mapToInt(String::length).sum() <= MAX_NAME_CHARS;
  }

  private String name() {
    var joined = new StringBuilder();
    for (int i = 0; i < path.size(); i++) {
      if (!MODULE_CONTAINERS.contains(path.get(i))) {
        // Within a module the names are those of its state_dict.
        boolean nested =
            i > 1
                && MODULE_CONTAINERS.contains(path.get(i - 1))
                && path.subList(0, i - 1).contains("_modules");
        joined.append(joined.isEmpty() ? "" : nested ? "." : "/").append(path.get(i));
      }
    }
    String name = joined.isEmpty() ? TensorFileContents.NAMELESS : joined.toString();
    budget.countText(name);
    return name;
  }
}
