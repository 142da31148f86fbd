package dev.weir.diff.join;

import dev.weir.diff.set.Parallelism;
import dev.weir.diff.set.RunSetup;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorNames;
import dev.weir.dump.format.TensorRole;
import dev.weir.dump.format.UniqueNames;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * How one run divides one step: which ranks share their rows, and how many passes each makes.
 *
 * @param entries the step's activations on all ranks, in execution order
 * @param evaluation those of its forward passes that train nothing, which {@code entries} lacks
 * @param batchIndices for each rank, a number that orders the parts of the batch. It is equal for
 *     ranks that work on the same rows
 * @param passes for each rank, the number of its micro-batches
 * @param backwardPasses the most that a rank starts
 * @param declared whether the dump says how the ranks work together
 */
record StepLayout(
    List<TensorEntry> entries,
    List<TensorEntry> evaluation,
    Map<Integer, Integer> batchIndices,
    Map<Integer, Integer> passes,
    long backwardPasses,
    boolean declared) {
  /** The layout of a step, given all its tensors in execution order. */
  static StepLayout of(List<TensorEntry> step, RunSetup setup) {
    List<TensorEntry> all = step.stream().filter(each -> !ModelTensors.includes(each)).toList();
    var backward = new HashMap<Integer, Long>();
    step.stream()
        .collect(Collectors.groupingBy(StepLayout::rankOf))
        .forEach((rank, own) -> backward.put(rank, countBackwardPasses(own)));
    Set<TensorEntry> untrained = EvaluationPasses.of(all);
    List<TensorEntry> entries = all.stream().filter(each -> !untrained.contains(each)).toList();
    Map<Integer, List<TensorEntry>> byRank =
        entries.stream()
            .collect(Collectors.groupingBy(StepLayout::rankOf, TreeMap::new, Collectors.toList()));
    long most = backward.values().stream().reduce(0L, Math::max);
    var batchIndices = new HashMap<Integer, Integer>();
    var passes = new HashMap<Integer, Integer>();
    boolean declared = false;
    for (Map.Entry<Integer, List<TensorEntry>> rank : byRank.entrySet()) {
      List<TensorEntry> own = rank.getValue();
      Parallelism parallelism = setup.of(own.getFirst()).parallelism();
      declared |= !parallelism.data().isEmpty() || !parallelism.tensor().isEmpty();
      batchIndices.put(rank.getKey(), batchIndex(rank.getKey(), parallelism));
      // Only the last stage of a pipeline has a loss.
      long losses = backward.getOrDefault(rank.getKey(), 0L);
      passes.put(
          rank.getKey(), countPasses(own, parallelism, Math.max(1, losses == 0 ? most : losses)));
    }
    return new StepLayout(
        entries,
        all.stream().filter(untrained::contains).toList(),
        batchIndices,
        passes,
        most,
        declared);
  }

  static int rankOf(TensorEntry entry) {
    return Objects.requireNonNullElse(entry.position().rank(), 0);
  }

  int batchIndexOf(int rank) {
    return batchIndices.getOrDefault(rank, 0);
  }

  int passesOf(int rank) {
    return passes.getOrDefault(rank, 1);
  }

  int mostPasses() {
    return passes.values().stream().reduce(1, Math::max);
  }

  long lossesPerPass() {
    return Math.max(1, backwardPasses / mostPasses());
  }

  /** Into how many parts the ranks that have the first input divide it. */
  long batchCount() {
    List<TensorEntry> inputs = firstInputs();
    return Math.max(
        1,
        entries.stream()
            .filter(each -> !inputs.isEmpty() && each.name().equals(inputs.getFirst().name()))
            .map(each -> batchIndexOf(rankOf(each)))
            .distinct()
            .count());
  }

  /** Each dump of the first input, on the first rank that has one. */
  List<TensorEntry> firstInputs() {
    return firstInputs(entries);
  }

  /** The same step, with each call of the model taken as a pass. */
  StepLayout withPassForEachCall() {
    var others = new HashMap<>(passes);
    others.replaceAll((_, _) -> Math.max(1, firstInputs().size()));
    return new StepLayout(entries, evaluation, batchIndices, others, backwardPasses, declared);
  }

  /** The same step, with all ranks working on the same rows. */
  StepLayout withSharedRows() {
    var others = new HashMap<>(batchIndices);
    others.replaceAll((_, _) -> 0);
    return new StepLayout(entries, evaluation, others, passes, backwardPasses, true);
  }

  private static int batchIndex(int rank, Parallelism parallelism) {
    for (Parallelism.DataGroup group : parallelism.data()) {
      if (group.ranks().contains(rank)) {
        return group.ranks().indexOf(rank);
      }
    }
    var peers = new ArrayList<>(List.of(rank));
    parallelism.tensor().forEach(peers::addAll);
    return Collections.min(peers);
  }

  /**
   * A micro-batch has a forward and a backward pass of its own. So neither a model that is called
   * twice for one loss nor two losses of one call make two passes.
   */
  private static int countPasses(List<TensorEntry> own, Parallelism parallelism, long losses) {
    for (Parallelism.Stage stage : parallelism.stages()) {
      if (stage.microbatches() > 0) {
        return stage.microbatches();
      }
    }

    return BigInteger.valueOf(losses).gcd(BigInteger.valueOf(firstInputs(own).size())).intValue();
  }

  /** A selection of tensors may lack the losses. Each pass also dumps the parameters' gradients. */
  private static long countBackwardPasses(List<TensorEntry> own) {
    long losses = own.stream().filter(each -> each.provenance().role() == TensorRole.LOSS).count();
    return losses > 0
        ? losses
        : own.stream()
            .filter(each -> each.provenance().role() == TensorRole.GRADIENT)
            .mapToLong(each -> UniqueNames.counterOf(each.name()))
            .max()
            .orElse(0);
  }

  private static List<TensorEntry> firstInputs(List<TensorEntry> entries) {
    List<TensorEntry> ofCalls =
        entries.stream()
            .filter(
                each ->
                    each.provenance().role() == TensorRole.INPUT
                        || each.provenance().role() == TensorRole.OUTPUT)
            .toList();
    return ofCalls.stream()
        .filter(each -> rankOf(each) == rankOf(ofCalls.getFirst()))
        .filter(each -> stemOf(each).equals(stemOf(ofCalls.getFirst())))
        .toList();
  }

  private static String stemOf(TensorEntry entry) {
    return TensorNames.withoutLastCounter(entry.name());
  }
}
