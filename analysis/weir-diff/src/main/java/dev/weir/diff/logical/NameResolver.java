package dev.weir.diff.logical;

import dev.weir.diff.align.ModulePaths;
import dev.weir.diff.join.DividedRun;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Works out what the other run calls the modules of a run's stages. A stage that was cut from the
 * whole model keeps its paths. One that was put together anew is matched by its weights.
 */
final class NameResolver {
  /** A parameter of one stage. */
  private record Weight(int stage, String module, String leaf, TensorEntry.Numeric value) {
    String localName() {
      return StageNames.joined(module, leaf);
    }
  }

  private final StagedRun staged;
  private final List<Weight> weights = new ArrayList<>();

  /** The first step's parameters of the other run, by name; null if it has no names to go by. */
  private final @Nullable Map<String, TensorEntry> whole;

  /** The weights that repeat an earlier stage's, where the whole model has only one. */
  private final Map<Weight, Weight> repeats = new LinkedHashMap<>();

  private NameResolver(StagedRun staged, @Nullable DividedRun other) throws IOException {
    this.staged = staged;
    whole = other == null ? null : parametersOf(other);
    var parts = new LinkedHashMap<List<?>, List<TensorEntry>>();
    for (TensorEntry entry : ModelSample.firstStepOf(staged.run)) {
      if (entry.provenance().role() == TensorRole.PARAMETER) {
        parts
            .computeIfAbsent(List.of(staged.stageOf(entry), entry.name()), _ -> new ArrayList<>())
            .add(entry);
      }
    }
    for (List<TensorEntry> each : parts.values()) {
      TensorEntry first = each.getFirst();
      weights.add(
          new Weight(
              staged.stageOf(first),
              Objects.requireNonNullElse(staged.localModule(first), ""),
              first.name().substring(first.name().lastIndexOf('.') + 1),
              Replica.allOf(each).getFirst().content()));
    }
    weights.sort(Comparator.comparingInt(Weight::stage));
    findRepeats();
  }

  /**
   * The names of a run's tensors in the other run.
   *
   * @param other null if it is a pipeline too, and has not been given the whole model's names yet
   * @return null if the run has those names already
   */
  static @Nullable StageNames resolve(
      StagedRun staged, @Nullable DividedRun other, OrderedExecutor executor) throws IOException {
    var resolver = new NameResolver(staged, other);
    boolean keeps = resolver.keepsPaths();
    if (keeps && !staged.isPipeline()) {
      return null;
    }
    Map<String, String> modules =
        keeps ? resolver.ownPaths() : other == null ? Map.of() : resolver.matched(other, executor);
    var names = new StageNames(staged, modules, Map.of());
    return new StageNames(staged, modules, resolver.tiedNames(names));
  }

  /** The whole model dumps a tied weight once. Layers that were copied are equal, but not tied. */
  private void findRepeats() throws IOException {
    if (!staged.isPipeline() || whole == null) {
      return;
    }
    Map<List<Long>, List<TensorEntry>> wholeByShape =
        whole.values().stream().collect(Collectors.groupingBy(each -> each.numeric().shape()));
    var byShape = new HashMap<List<Long>, List<Weight>>();
    weights.stream()
        .filter(each -> !(each.value instanceof TensorEntry.Incomplete))
        .forEach(
            each -> byShape.computeIfAbsent(each.value.shape(), _ -> new ArrayList<>()).add(each));
    for (var group : byShape.entrySet()) {
      int spare =
          group.getValue().size() - wholeByShape.getOrDefault(group.getKey(), List.of()).size();
      var firsts = new HashMap<Fingerprint, Weight>();
      for (int i = 0; i < group.getValue().size() && spare > 0; i++) {
        Weight weight = group.getValue().get(i);
        Fingerprint value = Fingerprint.of(weight.value);
        Weight first = value.isConstant() ? null : firsts.putIfAbsent(value, weight);
        if (first != null && first.stage != weight.stage) {
          repeats.put(weight, first);
          spare--;
        }
      }
    }
  }

  private boolean keepsPaths() {
    var names = new HashSet<String>();
    for (Weight weight : weights) {
      Weight first = repeats.get(weight);
      if (first == null && !names.add(weight.localName())) {
        return false;
      }
      boolean known =
          isKnown(weight)
              || (first != null && isKnown(first))
              || repeats.entrySet().stream()
                  .anyMatch(each -> each.getValue().equals(weight) && isKnown(each.getKey()));
      if (!known) {
        return false;
      }
    }
    return true;
  }

  private boolean isKnown(Weight weight) {
    return whole == null || whole.isEmpty() || whole.containsKey(weight.localName());
  }

  /**
   * Each module keeps its path. Of several stages that call one path, as they do a container's or
   * an {@code Identity}'s, only one that has all the parameters under it does the module's work.
   */
  private Map<String, String> ownPaths() {
    var callers = new HashMap<String, Set<Integer>>();
    var owners = new HashMap<String, Set<Integer>>();
    var paths = new HashMap<String, String>();
    for (TensorEntry entry : staged.run.entries()) {
      String module = staged.localModule(entry);
      if (module != null && !module.isEmpty()) {
        callers.computeIfAbsent(module, _ -> new HashSet<>()).add(staged.stageOf(entry));
        if (entry.provenance().role() == TensorRole.BUFFER) {
          paths.put(StageNames.qualified(staged, staged.stageOf(entry), module), module);
        }
      }
    }
    for (Weight weight : weights) {
      for (String path = weight.module; !path.isEmpty(); path = TensorNames.parentOf(path)) {
        owners.computeIfAbsent(path, _ -> new HashSet<>()).add(weight.stage);
      }
    }
    callers.forEach(
        (module, stages) -> {
          Set<Integer> doers = owners.getOrDefault(module, stages);
          if (doers.size() == 1) {
            paths.put(StageNames.qualified(staged, doers.iterator().next(), module), module);
          }
        });
    return paths;
  }

  private Map<String, String> matched(DividedRun other, OrderedExecutor executor)
      throws IOException {
    var names = new StageNames(staged, Map.of(), Map.of());
    Set<String> repeated =
        repeats.keySet().stream().map(each -> nameOf(each, names)).collect(Collectors.toSet());
    List<TensorEntry> own =
        ModelSample.of(RunRenamer.rename(staged.run, names), staged::stageOf).stream()
            .filter(each -> !repeated.contains(each.name()))
            .toList();
    return ModulePaths.match(ModelSample.of(other, _ -> 0), own, executor);
  }

  private Map<String, String> tiedNames(StageNames names) {
    var tied = new HashMap<String, String>();
    repeats.forEach(
        (later, first) -> {
          String one = nameOf(first, names);
          String other = nameOf(later, names);
          boolean underOther = Objects.requireNonNull(whole).containsKey(other);
          tied.put(underOther ? one : other, underOther ? other : one);
        });
    return tied;
  }

  private String nameOf(Weight weight, StageNames names) {
    String module = StageNames.qualified(staged, weight.stage, weight.module);
    return StageNames.joined(names.modules().getOrDefault(module, module), weight.leaf);
  }

  private static Map<String, TensorEntry> parametersOf(DividedRun run) {
    return ModelSample.of(run, _ -> 0).stream()
        .filter(each -> each.provenance().role() == TensorRole.PARAMETER)
        .collect(Collectors.toMap(TensorEntry::name, each -> each));
  }
}
