package dev.weir.diff.format.torch;

import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.file.pickle.PickleValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** The keys that lead to a value in a saved object, and the name that they give it. */
final class KeyPath {
  static final int MAX_CHARS = 4096;

  /** The attributes in which a {@code torch.nn.Module} keeps its children. Names omit them. */
  private static final Set<String> MODULE_CONTAINERS =
      Set.of("_modules", "_parameters", "_buffers");

  private final List<String> keys = new ArrayList<>();

  static boolean isPlain(Object value) {
    return value instanceof String || value instanceof Number || value instanceof Boolean;
  }

  /**
   * Formats a plain value or a tuple of plain values. Returns null for any other key, which is then
   * named by its position.
   */
  static @Nullable String format(Object key) {
    if (isPlain(key)) {
      return key.toString();
    }
    var parts = new StringJoiner(",", "(", ")");
    for (Object item : PickleValue.itemsOf(key)) {
      if (!isPlain(item) || parts.length() > MAX_CHARS) {
        return null;
      }
      parts.add(item.toString());
    }
    return parts.length() > 2 ? parts.toString() : null;
  }

  void push(String key) {
    keys.add(key);
  }

  void pop() {
    keys.removeLast();
  }

  boolean isShort() {
    return keys.stream().mapToInt(String::length).sum() <= MAX_CHARS;
  }

  /** Whether it leads to an optimizer's list of parameter indices. */
  boolean isParameterIndex() {
    return keys.contains("param_groups") && keys.getLast().equals("params");
  }

  String name() {
    var joined = new StringBuilder();
    for (int i = 0; i < keys.size(); i++) {
      if (!MODULE_CONTAINERS.contains(keys.get(i))) {
        // Within a module the names are those of its state_dict.
        boolean nested =
            i > 1
                && MODULE_CONTAINERS.contains(keys.get(i - 1))
                && keys.subList(0, i - 1).contains("_modules");
        joined.append(joined.isEmpty() ? "" : nested ? "." : "/").append(keys.get(i));
      }
    }
    return joined.isEmpty() ? TensorFileContents.NAMELESS : joined.toString();
  }
}
