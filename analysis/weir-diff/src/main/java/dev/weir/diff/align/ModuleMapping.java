package dev.weir.diff.align;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Which module and which weight of the actual run stands for each of the expected run's. It lasts
 * from step to step, because weights that were equal at first drift apart in training.
 */
final class ModuleMapping {
  /** The name that a weight has in the actual run, and whether it is stored transposed there. */
  record Weight(String name, boolean transposed) {}

  /** By the weight's name in the expected run. */
  final Map<String, Weight> weights = new HashMap<>();

  private final Map<String, String> actualByExpected = new HashMap<>();
  private final Map<String, String> expectedByActual = new HashMap<>();
  private final Set<String> tentative = new HashSet<>();

  ModuleMapping() {
    add("", "", false);
  }

  @Nullable String actualOf(String expected) {
    return actualByExpected.get(expected);
  }

  @Nullable String expectedOf(String actual) {
    return expectedByActual.get(actual);
  }

  /** Whether the counterpart of an expected module may do more or less of the model's work. */
  boolean isTentative(String expected) {
    return tentative.contains(expected);
  }

  /** Maps two modules to each other, unless one of them is mapped already. */
  boolean add(String expected, String actual, boolean isTentative) {
    if (actualByExpected.containsKey(expected) || expectedByActual.containsKey(actual)) {
      return false;
    }
    actualByExpected.put(expected, actual);
    expectedByActual.put(actual, expected);
    if (isTentative) {
      tentative.add(expected);
    }
    return true;
  }
}
