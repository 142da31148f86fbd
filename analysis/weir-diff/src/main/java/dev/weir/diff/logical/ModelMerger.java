package dev.weir.diff.logical;

import dev.weir.diff.join.DividedRun;
import dev.weir.diff.join.LogicalTensor;
import dev.weir.diff.join.ModelTensors;
import dev.weir.diff.logical.ModelParts.Parts;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.set.ShardAssembler;
import dev.weir.diff.set.TensorEntry;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Makes one tensor of each parameter, buffer, gradient and update of two runs, from its shards and
 * its replicas.
 */
final class ModelMerger {
  /** The tensors of the two runs. */
  record Result(List<MergedTensor> expected, List<MergedTensor> actual) {}

  /** One run's step. */
  private record Step(ModelParts parts, DividedRun run) {}

  /** What one run has of a tensor, before a replica is chosen. */
  private record Candidates(List<TensorEntry> parts, List<Replica> replicas, boolean isApplied) {}

  /** More than rounding changes the size of a gradient by. */
  private static final double SAME_FACTOR = 0.05;

  private static final Pattern RESCALING = Pattern.compile("(_foreach_)?(mul|div)|.*reduce.*|copy");

  private final OrderedExecutor executor;

  /** Whether a parameter that is sharded by hand proved to be its pieces in the order of ranks. */
  private final Map<String, Boolean> concatenates = new ConcurrentHashMap<>();

  ModelMerger(OrderedExecutor executor) {
    this.executor = executor;
  }

  Result merge(DividedRun expected, DividedRun actual) throws IOException {
    Map<Integer, List<TensorEntry>> expectedSteps = stepsOf(expected);
    Map<Integer, List<TensorEntry>> actualSteps = stepsOf(actual);
    var numbers = new TreeSet<>(expectedSteps.keySet());
    numbers.addAll(actualSteps.keySet());
    var result = new Result(new ArrayList<>(), new ArrayList<>());
    for (int number : numbers) {
      mergeStep(
          step(expectedSteps.getOrDefault(number, List.of()), expected),
          step(actualSteps.getOrDefault(number, List.of()), actual),
          result);
    }
    return result;
  }

  private void mergeStep(Step expected, Step actual, Result into) throws IOException {
    var all = new LinkedHashSet<>(expected.parts.names());
    all.addAll(actual.parts.names());
    boolean takesApplied = isUnfinishedAfterBackward(expected, actual);
    if (takesApplied) {
      List.copyOf(all).stream()
          .filter(ModelParts::isGradient)
          .forEach(name -> all.remove(ModelParts.appliedName(name)));
    }
    // The parameters come first, since their values show how the rest is sharded.
    Map<Boolean, List<String>> byKind =
        all.stream()
            .collect(Collectors.partitioningBy(name -> name.equals(ModelParts.parameterOf(name))));
    for (boolean parameters : List.of(true, false)) {
      List<String> names = byKind.getOrDefault(parameters, List.of());
      for (Result pair :
          executor.map(
              names.size(), index -> mergePair(names.get(index), expected, actual, takesApplied))) {
        into.expected.addAll(pair.expected);
        into.actual.addAll(pair.actual);
      }
    }
  }

  /**
   * Whether a run still reduces or rescales its gradients after backward, so that only those which
   * the optimizer saw must agree. Otherwise both are compared, which places a fault more closely.
   */
  private boolean isUnfinishedAfterBackward(Step expected, Step actual) throws IOException {
    List<String> changed =
        expected.parts.names().stream()
            .filter(ModelParts::isGradient)
            .filter(name -> hasApplied(expected, name) || hasApplied(actual, name))
            .toList();
    return executor
        .map(changed.size(), index -> isUnfinished(changed.get(index), expected, actual))
        .contains(true);
  }

  private static boolean isUnfinished(String gradient, Step expected, Step actual)
      throws IOException {
    List<Fingerprint> own = distinctValues(expected.parts.of(gradient));
    List<Fingerprint> theirs = distinctValues(actual.parts.of(gradient));
    if (own.isEmpty() || theirs.isEmpty()) {
      return false;
    }
    if (areApart(own) || areApart(theirs)) {
      return true;
    }
    double factor =
        theirs.getFirst().factorOver(own.getFirst())
            * lossScale(expected, gradient)
            / lossScale(actual, gradient);
    return Math.abs(factor - 1) > SAME_FACTOR
        && (rescales(expected, gradient) || rescales(actual, gradient));
  }

  /** Clipping alone gives any gradient the same size, and so would hide a wrong factor. */
  private static boolean rescales(Step step, String gradient) {
    return step.parts.of(ModelParts.appliedName(gradient)).current().stream()
        .map(applied -> applied.provenance().lineage())
        .anyMatch(
            lineage ->
                lineage == null
                    || lineage.operators().stream()
                        .takeWhile(name -> !ModelParts.takesNorm(name))
                        .anyMatch(RESCALING.asMatchPredicate()));
  }

  private static boolean areApart(List<Fingerprint> values) {
    return values.stream()
        .anyMatch(
            each ->
                each.shape().equals(values.getFirst().shape())
                    && each.distanceFrom(values.getFirst()) > Fingerprint.SAME_WEIGHT);
  }

  private Result mergePair(String name, Step expected, Step actual, boolean takesApplied)
      throws IOException {
    Candidates own = candidates(name, expected, takesApplied);
    Candidates theirs = candidates(name, actual, takesApplied);
    own = joinHandShards(name, own, theirs);
    theirs = joinHandShards(name, theirs, own);
    Replica first = theirs.replicas.stream().filter(Replica::isComplete).findFirst().orElse(null);
    Replica chosen = ReplicaChooser.choose(own.replicas, first);
    return new Result(
        merged(name, own, chosen),
        merged(name, theirs, ReplicaChooser.choose(theirs.replicas, chosen)));
  }

  private static Candidates candidates(String name, Step step, boolean takesApplied) {
    Parts parts = step.parts.of(name);
    var all = new ArrayList<>(parts.current());
    all.addAll(parts.superseded());
    if (!takesApplied || !ModelParts.isGradient(name) || all.isEmpty() || !hasApplied(step, name)) {
      return new Candidates(all, Replica.allOf(parts.current()), false);
    }
    List<TensorEntry> applied = step.parts.of(ModelParts.appliedName(name)).current();
    all.addAll(applied);
    Set<Integer> changed = applied.stream().map(Distribution::rankOf).collect(Collectors.toSet());
    List<TensorEntry> untouched =
        parts.current().stream()
            .filter(each -> !changed.contains(Distribution.rankOf(each)))
            .toList();
    // The assessment divides every gradient by the loss scale, which the optimizer's has lost.
    double scale = lossScale(step, name);
    List<Replica> replicas =
        Replica.allOf(Stream.concat(applied.stream(), untouched.stream()).toList()).stream()
            .map(
                each ->
                    scale == 1 || !each.isComplete()
                        ? each
                        : new Replica(ShardAssembler.scale(each.content(), scale), each.parts()))
            .toList();
    return new Candidates(all, replicas, true);
  }

  private Candidates joinHandShards(String name, Candidates own, Candidates other)
      throws IOException {
    if (own.replicas.size() < 2 || other.replicas.isEmpty()) {
      return own;
    }
    Replica whole = other.replicas.getFirst();
    Replica joined = Replica.concatenated(own.replicas, whole.content().shape());
    if (joined == null || !whole.isComplete()) {
      return own;
    }
    String parameter = ModelParts.parameterOf(name);
    if (name.equals(parameter) && !concatenates.containsKey(parameter)) {
      double distance = joined.fingerprint().distanceFrom(whole.fingerprint());
      concatenates.put(parameter, distance <= Fingerprint.SAME_WEIGHT);
    }
    return concatenates.getOrDefault(parameter, false)
        ? new Candidates(own.parts, List.of(joined), own.isApplied)
        : own;
  }

  private static List<MergedTensor> merged(String name, Candidates all, @Nullable Replica chosen) {
    if (chosen == null) {
      return List.of();
    }
    LogicalTensor tensor =
        chosen.content() instanceof TensorEntry.Incomplete(_, _, String reason)
            ? LogicalTensor.leftOut(name, all.parts, reason)
            : LogicalTensor.of(name, chosen.content(), all.parts).withRegions(chosen.regions());
    return List.of(new MergedTensor(tensor, all.replicas, all.isApplied));
  }

  private static List<Fingerprint> distinctValues(Parts parts) throws IOException {
    var values = new LinkedHashSet<Fingerprint>();
    for (Replica replica : Replica.allOf(parts.current())) {
      if (replica.isComplete()) {
        values.add(replica.fingerprint());
      }
    }
    return List.copyOf(values);
  }

  private static boolean hasApplied(Step step, String gradient) {
    return !step.parts.of(ModelParts.appliedName(gradient)).current().isEmpty();
  }

  private static double lossScale(Step step, String gradient) {
    return step.run.setup().of(step.parts.of(gradient).current().getFirst()).lossScale();
  }

  private static Step step(List<TensorEntry> entries, DividedRun run) {
    return new Step(new ModelParts(entries, run.setup()), run);
  }

  /** The model's tensors by their steps, which count from 0 in both runs. */
  private static Map<Integer, List<TensorEntry>> stepsOf(DividedRun run) {
    return run.entries().stream()
        .filter(ModelTensors::includes)
        .collect(
            Collectors.groupingBy(
                each -> Distribution.stepOf(each) - run.firstStep(),
                TreeMap::new,
                Collectors.toList()));
  }
}
