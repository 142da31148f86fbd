package dev.weir.report.diff;

import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Divides a model into layers: its numbered blocks, such as {@code model.layers.3}, and the modules
 * beside them, such as {@code model.norm}.
 */
public final class ModelLayers {
  private static final Pattern NUMBER = Pattern.compile("[0-9]+");

  /** The modules that only hold layers. */
  private final Set<List<String>> containers = new HashSet<>();

  private final Map<String, String> layers = new HashMap<>();

  /** Finds the layers among the distinct paths of a model's modules. */
  public ModelLayers(Collection<String> modules) {
    var outermost = new HashSet<String>();
    for (String module : modules) {
      List<String> path = ModuleTree.split(module);
      int number = (int) path.stream().takeWhile(NUMBER.asMatchPredicate().negate()).count();
      for (int length = 1; number < path.size() && length <= number; length++) {
        containers.add(path.subList(0, length));
      }
      path.stream().findFirst().ifPresent(outermost::add);
    }
    if (outermost.size() == 1 && modules.size() > 2) {
      containers.add(List.copyOf(outermost));
    }
    modules.forEach(module -> layers.put(module, find(ModuleTree.split(module))));
  }

  /** The path of a module's layer; empty if it lies in none. */
  public String layerOf(@Nullable String module) {
    return module == null ? "" : layers.getOrDefault(module, "");
  }

  /** The names that a layer can be labelled with, longest first, such as {@code layers.3} and 3. */
  public static List<String> labels(String layer) {
    List<String> path = ModuleTree.split(layer);
    String last = path.getLast();
    return path.size() > 1 && NUMBER.matcher(last).matches()
        ? List.of(path.get(path.size() - 2) + "." + last, last)
        : List.of(last);
  }

  private String find(List<String> path) {
    for (int length = 1; length <= path.size(); length++) {
      if (!containers.contains(path.subList(0, length))) {
        return String.join(".", path.subList(0, length));
      }
    }
    return "";
  }
}
