package dev.weir.diff.align;

import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.set.TensorEntry;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Maps the modules of two models to each other, ahead of any comparison. */
public final class ModulePaths {
  private ModulePaths() {}

  /**
   * The expected model's path of each module of the actual one that has a counterpart.
   *
   * @param expected the weights and the calls of one step, in execution order, under distinct names
   */
  public static Map<String, String> match(
      List<TensorEntry> expected, List<TensorEntry> actual, OrderedExecutor executor)
      throws IOException {
    Map<String, TensorEntry> byName =
        actual.stream().collect(Collectors.toMap(TensorEntry::name, each -> each));
    var alignment = new Alignment();
    for (TensorEntry entry : expected) {
      TensorEntry namesake = byName.get(entry.name());
      if (namesake != null) {
        alignment.add(Link.of(entry, namesake));
      }
    }
    var scope = new StepPair.Scope(null, null);
    var paths = new HashMap<String, String>();
    for (StepPair step : StepPair.of(expected, _ -> scope, actual, _ -> scope)) {
      var mapping = new ModuleMapping();
      new ModuleMatcher(step, alignment, mapping, new TensorDistance(executor, _ -> null)).match();
      for (String module : step.actual.modules) {
        String path = mapping.expectedOf(module);
        if (path != null) {
          paths.put(module, path);
        }
      }
    }
    return paths;
  }
}
