package dev.weir.diff.join;

import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;

/**
 * Finds the forward passes of a training step that autograd did not record. A validation that runs
 * between two updates falls into the next step, and has other rows than that step's batch.
 */
public final class EvaluationPasses {
  private EvaluationPasses() {}

  /** Whether one rank's step begins with such a pass, given its tensors in execution order. */
  public static boolean comeFirst(List<TensorEntry> entries) {
    List<TensorEntry> activations =
        entries.stream().filter(each -> !ModelTensors.includes(each)).toList();
    return activations.stream()
        .filter(EvaluationPasses::isOfCall)
        .limit(1)
        .anyMatch(each -> of(activations).contains(each));
  }

  /** Their tensors, by identity, among a step's activations in execution order. */
  static Set<TensorEntry> of(List<TensorEntry> entries) {
    Set<TensorEntry> found = Collections.newSetFromMap(new IdentityHashMap<>());
    for (List<TensorEntry> own :
        entries.stream().collect(Collectors.groupingBy(StepLayout::rankOf)).values()) {
      if (trains(own) && own.stream().anyMatch(EvaluationPasses::isOfBackward)) {
        passesOf(own).stream().filter(pass -> !trains(pass)).forEach(found::addAll);
      }
    }
    return found;
  }

  /** A pass lasts until the step's first module is called again. */
  private static List<List<TensorEntry>> passesOf(List<TensorEntry> entries) {
    var passes = new ArrayList<List<TensorEntry>>();
    String first = null;
    for (TensorEntry entry : entries) {
      String stem = TensorNames.withoutLastCounter(entry.name());
      if (first == null && isOfCall(entry)) {
        first = stem;
      }
      if (stem.equals(first)) {
        passes.add(new ArrayList<>());
      }
      if (!passes.isEmpty() && entry.provenance().role() != null) {
        passes.getLast().add(entry);
      }
    }
    return passes;
  }

  private static boolean isOfCall(TensorEntry entry) {
    TensorRole role = entry.provenance().role();
    return role == TensorRole.INPUT || role == TensorRole.OUTPUT;
  }

  private static boolean isOfBackward(TensorEntry entry) {
    TensorRole role = entry.provenance().role();
    return role == TensorRole.LOSS || role == TensorRole.OUTPUT_GRADIENT;
  }

  private static boolean trains(List<TensorEntry> entries) {
    return entries.stream().anyMatch(entry -> entry.provenance().requiresGrad());
  }
}
