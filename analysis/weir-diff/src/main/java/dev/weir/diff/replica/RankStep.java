package dev.weir.diff.replica;

import dev.weir.diff.set.Parallelism;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.StepSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The distributed tensors that one process dumped in one step.
 *
 * @param tensors by name, in execution order
 */
record RankStep(int number, int rank, StepSetup setup, Map<String, TensorEntry> tensors) {
  private static final Pattern UPDATED_SUFFIX = Pattern.compile("\\.updated(#[0-9]+)?$");

  /**
   * How far training had come when a step began. Ranks agree on that even if one has counted a step
   * more, such as an evaluation of its own.
   *
   * @param updates the earlier steps of the optimizer, or with no optimizer the backward passes
   * @param repeat tells apart the steps of several optimizers, which count separately
   */
  record Progress(String processPrefix, boolean hasOptimizer, long updates, int repeat) {}

  /** The steps in which several ranks can be compared, in the order in which they ran. */
  static Map<Progress, List<RankStep>> alignedIn(TensorSet run) {
    var steps = new LinkedHashMap<RunSetup.Key, RankStep>();
    for (TensorEntry entry : run.entries()) {
      Integer step = entry.position().step();
      Integer rank = entry.position().rank();
      boolean isPlaced = entry.shard() != null && entry.shard().placement() != null;
      if (isPlaced && entry.isReadable() && step != null && rank != null) {
        steps
            .computeIfAbsent(
                new RunSetup.Key(step, rank, entry.processPrefix()),
                _ -> new RankStep(step, rank, run.setup().of(entry), new LinkedHashMap<>()))
            .tensors
            .put(entry.name(), entry);
      }
    }
    var aligned = new LinkedHashMap<Progress, List<RankStep>>();
    var repeats = new HashMap<List<Object>, Integer>();
    steps.forEach(
        (key, step) -> {
          Long updates = step.earlierUpdates();
          Long count = updates == null ? step.setup.parallelism().earlierPasses() : updates;
          if (count != null) {
            var first = new Progress(key.prefix(), updates != null, count, 0);
            int repeat = repeats.merge(List.of(key.rank(), first), 1, Integer::sum);
            var progress = new Progress(key.prefix(), updates != null, count, repeat);
            aligned.computeIfAbsent(progress, _ -> new ArrayList<>()).add(step);
          }
        });
    return aligned;
  }

  /** Its parameters that other ranks hold replicas of, in the order of the model. */
  List<DumpedReplica> replicas() {
    var found = new LinkedHashMap<String, DumpedReplica>();
    for (TensorEntry entry : tensors.values()) {
      ReplicaSet set =
          DumpedReplica.mustAgree(entry.provenance()) ? ReplicaSet.of(entry.shard()) : null;
      if (set != null) {
        found.computeIfAbsent(parameterOf(entry), name -> new DumpedReplica(this, name, set));
      }
    }
    return List.copyOf(found.values());
  }

  /** The last tensor that was dumped under a name, with any counter. */
  @Nullable TensorEntry last(String name) {
    int count = count(name);
    return tensors.get(count < 2 ? name : name + "#" + count);
  }

  /** How many tensors were dumped under a name. */
  int count(String name) {
    int count = tensors.containsKey(name) ? 1 : 0;
    while (tensors.containsKey(name + "#" + (count + 1))) {
      count++;
    }
    return count;
  }

  /** Under {@code join}, a rank that runs out of data misses updates, and is given their result. */
  boolean mayMissUpdates() {
    return setup.parallelism().data().stream().anyMatch(group -> group.use().joined());
  }

  private @Nullable Long earlierUpdates() {
    Parallelism parallelism = setup.parallelism();
    return tensors.values().stream()
        .map(entry -> parallelism.earlierUpdates().get(parameterOf(entry)))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }

  private static String parameterOf(TensorEntry entry) {
    return entry.provenance().role() == TensorRole.UPDATED
        ? UPDATED_SUFFIX.matcher(entry.name()).replaceFirst("")
        : entry.name();
  }
}
