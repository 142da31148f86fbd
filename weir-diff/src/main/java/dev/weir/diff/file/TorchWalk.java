package dev.weir.diff.file;

import dev.weir.dump.format.Repeats;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Finds the tensors in whatever was saved, and names each by the keys that lead to it. */
final class TorchWalk {
  private static final int MAX_DEPTH = 200;
  private static final int MAX_TENSORS = 1_000_000;
  private static final int MAX_NAME_CHARS = 4096;

  /** A pickle may refer to one part many times over, and so stand for far more than it holds. */
  private static final long MAX_VISITS = 50_000_000;

  /** Where a module keeps its attributes. */
  private static final Set<String> UNNAMED = Set.of("_modules", "_parameters", "_buffers");

  private final TorchTensors tensors;
  private final Contents contents = new Contents();
  private final Repeats names = new Repeats();
  private final List<String> path = new ArrayList<>();

  /** Those that are being walked, and those that were found to hold no tensor. */
  private final Set<Pickled> closed = Collections.newSetFromMap(new IdentityHashMap<>());

  private long visits;
  private int arrays;

  private TorchWalk(TorchTensors tensors) {
    this.tensors = tensors;
  }

  static Contents of(Object saved, TorchTensors tensors) throws IOException {
    var walk = new TorchWalk(tensors);
    walk.visit(saved, 0);
    if (walk.arrays > 0) {
      walk.contents.warnings().add("numpy arrays within it are passed over: " + walk.arrays);
    }
    return walk.contents;
  }

  private void visit(Object value, int depth) throws IOException {
    if (++visits > MAX_VISITS || depth > MAX_DEPTH || contents.members().size() > MAX_TENSORS) {
      throw new IllegalArgumentException(
          "is past a limit: %s tensors, %s objects, or a depth of %s"
              .formatted(MAX_TENSORS, MAX_VISITS, MAX_DEPTH));
    }
    if (value instanceof Pickled object && closed.add(object)) {
      int before = contents.members().size();
      enter(object, object.callee, object.arguments, depth + 1);
      if (contents.members().size() > before) {
        closed.remove(object);
      }
    }
  }

  private void enter(Pickled object, Object callee, List<Object> arguments, int depth)
      throws IOException {
    Pickled.Name called = callee instanceof Pickled.Name known ? known : new Pickled.Name("", "");
    String function = called.module().startsWith("torch") ? called.name() : "";
    Optional<TorchStorage> storage = TorchStorage.of(object);
    if (storage.isPresent()) {
      add(name -> tensors.ofStorage(name, storage.get()));
    } else if (function.matches("_rebuild_from_type(_v2)?")
        && arguments.size() > 2
        && depth <= MAX_DEPTH) {
      enter(object, arguments.getFirst(), Pickled.itemsOf(arguments.get(2)), depth + 1);
      visit(arguments.getLast(), depth);
    } else if (function.matches("_rebuild_(parameter.*|device_tensor_from_cpu_tensor)")
        && !arguments.isEmpty()) {
      visit(arguments.getFirst(), depth);
    } else if (function.startsWith("_rebuild_") && !function.equals("_rebuild_wrapper_subclass")) {
      add(name -> tensors.rebuild(name, function, arguments));
    } else if (called.module().startsWith("numpy")
        && called.name().matches("_reconstruct|_frombuffer")) {
      arrays++;
    } else {
      visitParts(object, called, arguments, depth);
    }
  }

  private void visitParts(Pickled object, Pickled.Name called, List<Object> arguments, int depth)
      throws IOException {
    if (called.name().equals("OrderedDict") && arguments.size() == 1) {
      // Python 2 gave it a list of pairs.
      for (Object pair : Pickled.itemsOf(arguments.getFirst())) {
        visitPairs(Pickled.itemsOf(pair), depth);
      }
    } else {
      visitItems(arguments, depth);
    }
    visitItems(object.items, depth);
    visitPairs(object.pairs, depth);
    visit(object.state, depth);
  }

  private void visitItems(List<Object> items, int depth) throws IOException {
    for (int i = 0; i < items.size(); i++) {
      visitUnder(Integer.toString(i), items.get(i), depth);
    }
  }

  private void visitPairs(List<Object> pairs, int depth) throws IOException {
    for (int i = 0; i + 1 < pairs.size(); i += 2) {
      String key = spell(pairs.get(i), true);
      visitUnder(key == null ? Integer.toString(i / 2) : key, pairs.get(i + 1), depth);
    }
  }

  /** A plain value, or a tuple of some; any other key has only its position. */
  private static @Nullable String spell(Object key, boolean mayBeTuple) {
    if (key instanceof String || key instanceof Number || key instanceof Boolean) {
      return key.toString();
    }
    var parts = new StringJoiner(",", "(", ")");
    for (Object item : mayBeTuple ? Pickled.itemsOf(key) : List.of()) {
      String part = spell(item, false);
      if (part == null || parts.length() > MAX_NAME_CHARS) {
        return null;
      }
      parts.add(part);
    }
    return parts.length() > 2 ? parts.toString() : null;
  }

  private void visitUnder(String key, Object value, int depth) throws IOException {
    path.add(key);
    visit(value, depth);
    path.removeLast();
  }

  private void add(Function<String, Contents.Member> make) throws IOException {
    if (path.stream().mapToInt(String::length).sum() > MAX_NAME_CHARS) {
      throw new IllegalArgumentException("a name has more than " + MAX_NAME_CHARS + " characters");
    }
    var joined = new StringBuilder();
    for (int i = 0; i < path.size(); i++) {
      if (!UNNAMED.contains(path.get(i))) {
        // Within a module the names are those of its state_dict.
        boolean nested =
            i > 1
                && UNNAMED.contains(path.get(i - 1))
                && path.subList(0, i - 1).contains("_modules");
        joined.append(joined.isEmpty() ? "" : nested ? "." : "/").append(path.get(i));
      }
    }
    String name = names.unique(joined.isEmpty() ? Contents.NAMELESS : joined.toString());
    contents.members().add(Broken.within("`" + name + "`", () -> make.apply(name)));
  }
}
