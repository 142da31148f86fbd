package dev.weir.diff.logical;

import static dev.weir.diff.logical.Distribution.stepOf;

import dev.weir.diff.join.DividedRun;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.function.ToIntFunction;

/** Takes from a run's first step what shows the structure of its model. */
final class ModelSample {
  private ModelSample() {}

  static List<TensorEntry> firstStepOf(DividedRun run) {
    return run.entries().stream()
        .takeWhile(each -> stepOf(each) == stepOf(run.entries().getFirst()))
        .toList();
  }

  /**
   * The whole weights, and each module's first call as one rank made it, in the order in which one
   * device would have dumped them.
   */
  static List<TensorEntry> of(DividedRun run, ToIntFunction<TensorEntry> stageOf) {
    var byName = new LinkedHashMap<String, List<TensorEntry>>();
    firstStepOf(run).stream()
        .filter(each -> isWeight(each) || isOfFirstCall(each))
        .sorted(Comparator.comparingInt(stageOf))
        .forEach(each -> byName.computeIfAbsent(each.name(), _ -> new ArrayList<>()).add(each));
    var sample = new ArrayList<TensorEntry>();
    for (List<TensorEntry> parts : byName.values()) {
      TensorEntry first = parts.getFirst();
      sample.add(
          new TensorEntry(
              first.name(),
              new TensorEntry.RunPosition(stepOf(first), null, sample.size()),
              isWeight(first) ? Replica.allOf(parts).getFirst().content() : first.content(),
              first.provenance()));
    }
    return sample;
  }

  private static boolean isWeight(TensorEntry entry) {
    TensorRole role = entry.provenance().role();
    return role == TensorRole.PARAMETER || role == TensorRole.BUFFER;
  }

  private static boolean isOfFirstCall(TensorEntry entry) {
    TensorRole role = entry.provenance().role();
    return (role == TensorRole.INPUT || role == TensorRole.OUTPUT)
        && !TensorNames.isRepeat(entry.name())
        && !StageNames.infersShapes(entry);
  }
}
