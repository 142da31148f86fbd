package dev.weir.diff.logical;

import dev.weir.diff.join.ModelTensors;
import dev.weir.diff.set.Parallelism;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.Shard;
import dev.weir.dump.format.TensorRole;
import dev.weir.tensor.data.Shapes;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** How a run spreads its model over its ranks, and which of those ranks it has dumps of. */
final class Distribution {
  private final SortedMap<Integer, Set<Integer>> ranksByStep = new TreeMap<>();
  private final SortedSet<Integer> dumpedRanks = new TreeSet<>();
  private final Map<Integer, Map<String, List<Long>>> parametersByRank = new HashMap<>();
  private final Set<String> layouts = new HashSet<>();
  private final Set<Integer> stepsWithUnread = new HashSet<>();
  private final SortedMap<Integer, SortedSet<Integer>> trainersByStep = new TreeMap<>();
  private final int size;
  private final boolean describesRanks;

  /** One more than the highest rank that holds a part of any tensor. */
  private final int holders;

  Distribution(TensorSet run) {
    var meshes = new HashMap<List<Integer>, Shard>();
    for (TensorEntry entry : run.entries()) {
      int rank = rankOf(entry);
      dumpedRanks.add(rank);
      ranksByStep.computeIfAbsent(stepOf(entry), _ -> new HashSet<>()).add(rank);
      if (entry.provenance().role() == TensorRole.PARAMETER && entry.isReadable()) {
        parametersByRank
            .computeIfAbsent(rank, _ -> new HashMap<>())
            .put(entry.name(), entry.numeric().shape());
      }
      if (entry.provenance().role() == TensorRole.GRADIENT
          || entry.provenance().role() == TensorRole.UPDATED) {
        trainersByStep.computeIfAbsent(stepOf(entry), _ -> new TreeSet<>()).add(rank);
      }
      Shard shard = entry.shard();
      if (shard != null && ModelTensors.includes(entry)) {
        layouts.add(shard.layout().mesh() + " " + shard.layout().shardedAxes());
        meshes.putIfAbsent(List.of(shard.rankOf(0), shard.layout().mesh().size()), shard);
      }
    }
    // A stage may have no tensor that `--dump-only` selects, but it has described its step.
    for (RunSetup.Key described : run.setup().steps().keySet()) {
      ranksByStep.getOrDefault(described.step(), new HashSet<>()).add(described.rank());
    }
    Stream.concat(run.entries().stream(), run.unread().stream())
        .filter(
            each -> each.content() instanceof TensorEntry.Unreadable lost && lost.bytes() == null)
        .forEach(each -> stepsWithUnread.add(stepOf(each)));
    holders =
        meshes.values().stream()
            .flatMapToInt(each -> IntStream.range(0, each.layout().mesh().size()).map(each::rankOf))
            .map(rank -> rank + 1)
            .max()
            .orElse(0);
    describesRanks =
        run.setup().steps().values().stream()
            .anyMatch(step -> !step.parallelism().equals(Parallelism.NONE));
    int dumped = dumpedRanks.isEmpty() ? 0 : dumpedRanks.last() + 1;
    size = Math.max(run.declaredRanks(), Math.max(holders, dumped));
  }

  static int rankOf(TensorEntry entry) {
    return Objects.requireNonNullElse(entry.position().rank(), 0);
  }

  static int stepOf(TensorEntry entry) {
    return Objects.requireNonNullElse(entry.position().step(), 0);
  }

  /** The number of ranks that ran, whether their dumps are there or not. */
  int size() {
    return size;
  }

  /** The steps of which some rank's dump is missing, was cut short or cannot be read. */
  Set<Integer> damagedSteps() {
    var damaged = new HashSet<>(stepsWithUnread);
    steps().stream().filter(step -> !ranksLacking(step).isEmpty()).forEach(damaged::add);
    return damaged;
  }

  Set<Integer> steps() {
    return ranksByStep.keySet();
  }

  /** The ranks that have no tensor of a step that others have dumped. */
  List<Integer> ranksLacking(int step) {
    Set<Integer> present = ranksByStep.getOrDefault(step, Set.of());
    return IntStream.range(0, size).filter(rank -> !present.contains(rank)).boxed().toList();
  }

  /**
   * The ranks that do not train in a step, while one with the same parameters does. They have
   * counted a step of their own, such as an evaluation, so their later steps are off by one.
   */
  List<Integer> ranksOutOfStep(int step) {
    SortedSet<Integer> trainers = trainersByStep.get(step);
    Map<String, List<Long>> model =
        trainers == null ? null : parametersByRank.get(trainers.first());
    return trainers == null || model == null
        ? List.of()
        : ranksByStep.getOrDefault(step, Set.of()).stream()
            .filter(rank -> !trainers.contains(rank) && model.equals(parametersByRank.get(rank)))
            .toList();
  }

  /** Whether each rank does the work of the other run's rank, so that they compare one by one. */
  boolean matches(Distribution other) {
    return size == other.size
        && dumpedRanks.equals(other.dumpedRanks)
        && dumpedRanks.size() >= holders
        && (layouts.equals(other.layouts) || isOlderDumpOf(other) || other.isOlderDumpOf(this))
        && (size == 1 || parametersByRank.equals(other.parametersByRank) || isPortOf(other));
  }

  /** An earlier release of the hook described no layouts, so only the shapes can tell. */
  private boolean isOlderDumpOf(Distribution other) {
    return !describesRanks && layouts.isEmpty() && parametersByRank.equals(other.parametersByRank);
  }

  /** Whether each run has one model on all ranks, and they differ at most in their names. */
  private boolean isPortOf(Distribution other) {
    Map<String, List<Long>> theirs = other.parametersByRank.getOrDefault(0, Map.of());
    return holdsOneModel()
        && other.holdsOneModel()
        && parametersByRank.getOrDefault(0, Map.of()).entrySet().stream()
            .allMatch(
                own -> {
                  List<Long> shape = theirs.getOrDefault(own.getKey(), own.getValue());
                  return Shapes.length(shape) == Shapes.length(own.getValue());
                });
  }

  private boolean holdsOneModel() {
    return parametersByRank.values().stream().map(Map::keySet).distinct().count() <= 1;
  }
}
