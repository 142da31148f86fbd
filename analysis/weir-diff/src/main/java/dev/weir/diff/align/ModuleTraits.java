package dev.weir.diff.align;

import static dev.weir.diff.set.TensorNames.parentOf;

import dev.weir.diff.set.TensorEntry;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Describes the unmapped modules of one run, in terms that hold for both runs: any mapped module
 * that a description mentions goes by its path in the expected run. An instance is a snapshot.
 */
final class ModuleTraits {
  /** The start or the end of a mapped module's first call. */
  record Boundary(String module, boolean isEnd) {}

  final StepTensors tensors;

  /** In the order of their first calls, an outer module first. Those with no call come last. */
  final List<String> unmapped = new ArrayList<>();

  private final Function<String, @Nullable String> expectedPath;
  private final WeightMatcher weights;
  private final TreeMap<Long, Boundary> boundaries = new TreeMap<>();
  private final Map<String, Set<String>> ownersBelow = new HashMap<>();

  /**
   * Describes a run.
   *
   * @param expectedPath gives null for a module that is not mapped
   * @param owners the expected paths of the modules that equal weights identify
   */
  ModuleTraits(
      StepTensors tensors,
      Function<String, @Nullable String> expectedPath,
      Set<String> owners,
      WeightMatcher weights) {
    this.tensors = tensors;
    this.expectedPath = expectedPath;
    this.weights = weights;
    for (String module : tensors.modules) {
      String path = expectedPath.apply(module);
      if (path == null) {
        unmapped.add(module);
        continue;
      }
      if (isCalled(module)) {
        boundaries.put(firstCall(module).start, new Boundary(path, false));
        boundaries.put(firstCall(module).end, new Boundary(path, true));
      }
      for (String inner = module; owners.contains(path) && !inner.isEmpty(); ) {
        inner = parentOf(inner);
        ownersBelow.computeIfAbsent(inner, _ -> new TreeSet<>()).add(path);
      }
    }
    unmapped.sort(
        Comparator.<String>comparingLong(
                module -> isCalled(module) ? firstCall(module).start : Long.MAX_VALUE)
            .thenComparingInt(String::length));
  }

  boolean isCalled(String module) {
    return !tensors.callsOf(module).isEmpty();
  }

  /** The identified modules inside it. */
  Set<String> contents(String module) {
    return ownersBelow.getOrDefault(module, Set.of());
  }

  /** Its parent's path in the expected run, if that is mapped. */
  @Nullable String parent(String module) {
    return expectedPath.apply(parentOf(module));
  }

  /** What ran last before a called module. */
  Boundary predecessor(String module) {
    var found = boundaries.lowerEntry(firstCall(module).start);
    return found == null ? new Boundary("", false) : found.getValue();
  }

  /** What ran first after a called module. */
  Boundary successor(String module) {
    var found = boundaries.higherEntry(firstCall(module).end);
    return found == null ? new Boundary("", true) : found.getValue();
  }

  /** The size of its output's last axis, which neither a KV cache nor merged axes change. */
  static long outputWidth(StepTensors tensors, String module) {
    TensorEntry output = tensors.firstOutputOf(module);
    List<Long> shape = output == null ? List.of() : output.numeric().shape();
    return shape.isEmpty() ? -1 : shape.getLast();
  }

  /** The values of its weights; null if the other run lacks one of them. */
  @Nullable List<Integer> weightValues(String module) {
    var values = new ArrayList<Integer>();
    for (TensorEntry weight : tensors.weightsOf(module)) {
      Integer value = weights.valueClassOf(weight);
      if (value == null) {
        return null;
      }
      values.add(value);
    }
    values.sort(null);
    return values;
  }

  /** The shapes of its weights, in a form that ignores their order and any transposition. */
  List<String> weightShapes(String module) {
    return tensors.weightsOf(module).stream()
        .map(weight -> weight.numeric().shape().stream().sorted().toList().toString())
        .sorted()
        .toList();
  }

  private ModuleCall firstCall(String module) {
    return tensors.callsOf(module).getFirst();
  }
}
