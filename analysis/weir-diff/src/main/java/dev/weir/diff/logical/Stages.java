package dev.weir.diff.logical;

import static dev.weir.diff.logical.Distribution.rankOf;
import static dev.weir.diff.logical.Distribution.stepOf;

import dev.weir.diff.join.DividedRun;
import dev.weir.diff.set.Parallelism;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.Shard;
import dev.weir.dump.format.TensorRole;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** The stages of a pipeline, each of which holds some of the model's modules. */
final class Stages {
  /**
   * A stage on one rank.
   *
   * @param root the path of its outermost module among the rank's
   * @param microbatches 0 if that is not known
   */
  record Stage(int index, String root, int microbatches) {
    boolean holds(String module) {
      return root.isEmpty() || module.equals(root) || module.startsWith(root + ".");
    }
  }

  private static final Stage WHOLE = new Stage(0, "", 0);

  private final Map<Integer, List<Stage>> byRank;
  private final int count;

  private Stages(Map<Integer, List<Stage>> byRank, int count) {
    this.byRank = byRank;
    this.count = count;
  }

  /** The stages that the run describes, or else those that its ranks' parameters show. */
  static Stages of(DividedRun run, DividedRun other) throws IOException {
    var described = new HashMap<Integer, List<Stage>>();
    int count = 0;
    for (var step : run.setup().steps().entrySet()) {
      List<Parallelism.Stage> stages = step.getValue().parallelism().stages();
      for (Parallelism.Stage stage : stages) {
        var own = new Stage(stage.index(), stage.module(), stage.microbatches());
        List<Stage> known = described.computeIfAbsent(step.getKey().rank(), _ -> new ArrayList<>());
        if (known.stream().noneMatch(each -> each.index == own.index)) {
          known.add(own);
        }
        count = Math.max(count, stage.count());
      }
    }
    return count > 0 ? new Stages(described, count) : inferred(run, other);
  }

  /** A run that is no pipeline has one stage. */
  int count() {
    return count;
  }

  /** The stage that holds a rank's module. It is null for no module, among several stages. */
  @Nullable Stage of(int rank, @Nullable String module) {
    List<Stage> stages = byRank.getOrDefault(rank, List.of(WHOLE));
    if (module == null) {
      return stages.size() == 1 ? stages.getFirst() : null;
    }
    return stages.stream()
        .filter(stage -> stage.holds(module))
        .max(Comparator.comparingInt(stage -> stage.root.length()))
        .orElse(null);
  }

  /**
   * Ranks whose models start with other parameters are other stages, in the order of the ranks.
   * Stages may use the same names, so ranks that have fewer than the other run are told apart by
   * their values.
   */
  private static Stages inferred(DividedRun run, DividedRun other) throws IOException {
    Map<Integer, List<TensorEntry>> parameters = firstParameters(run);
    long whole =
        firstParameters(other).values().stream()
            .flatMap(List::stream)
            .map(TensorEntry::name)
            .distinct()
            .count();
    var indices = new LinkedHashMap<List<?>, Integer>();
    var byRank = new HashMap<Integer, List<Stage>>();
    for (var rank : parameters.entrySet()) {
      List<TensorEntry> own = rank.getValue();
      List<?> key =
          List.of(
              own.getFirst().name(),
              parameters.size() > 1 && own.size() < whole ? identityOf(own, run.setup()) : "");
      int index = indices.computeIfAbsent(key, _ -> indices.size());
      byRank.put(rank.getKey(), List.of(new Stage(index, "", 0)));
    }
    return new Stages(byRank, Math.max(1, indices.size()));
  }

  /** What the ranks that share a stage have in common: a group, a mesh or their values. */
  private static Object identityOf(List<TensorEntry> parameters, RunSetup setup)
      throws IOException {
    List<Parallelism.DataGroup> groups = setup.of(parameters.getFirst()).parallelism().data();
    if (!groups.isEmpty()) {
      return groups.getFirst().ranks();
    }
    for (TensorEntry parameter : parameters) {
      Shard shard = parameter.shard();
      if (shard != null) {
        return shard.rankOf(0);
      }
    }
    for (TensorEntry parameter : parameters) {
      Fingerprint value = Fingerprint.of(parameter.numeric());
      if (!value.isConstant()) {
        return value;
      }
    }
    return "";
  }

  /** Each rank's parameters in the first step that it dumped. */
  private static Map<Integer, List<TensorEntry>> firstParameters(DividedRun run) {
    var byRank = new TreeMap<Integer, List<TensorEntry>>();
    for (TensorEntry entry : run.entries()) {
      if (entry.provenance().role() == TensorRole.PARAMETER) {
        List<TensorEntry> own = byRank.computeIfAbsent(rankOf(entry), _ -> new ArrayList<>());
        if (own.isEmpty() || stepOf(own.getFirst()) == stepOf(entry)) {
          own.add(entry);
        }
      }
    }
    return byRank;
  }
}
