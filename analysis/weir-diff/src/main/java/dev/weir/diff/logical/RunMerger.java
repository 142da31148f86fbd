package dev.weir.diff.logical;

import dev.weir.diff.join.DividedRun;
import dev.weir.diff.join.JoinedRuns;
import dev.weir.diff.join.Joiner;
import dev.weir.diff.join.LogicalTensor;
import dev.weir.diff.join.ModelTensors;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Turns two runs that divide their work differently into logical runs.
 *
 * @param names selects tensors by their logical names
 * @param rename the user's changes to the actual run's names, if there are any
 */
public record RunMerger(
    Predicate<String> names, @Nullable UnaryOperator<String> rename, OrderedExecutor executor) {
  /** A run under the names that both runs share. */
  private record Named(StagedRun staged, DividedRun run, Map<String, String> renamedModules) {}

  private record Key(int step, String name) {}

  /**
   * Whether two PyTorch runs divide their steps among other ranks, stages or passes. A path that
   * names one rank's folder asks for that rank as it is.
   */
  public static boolean appliesTo(TensorSet expected, TensorSet actual) {
    return isPyTorchRun(expected)
        && isPyTorchRun(actual)
        && (!new Distribution(expected).matches(new Distribution(actual))
            || Joiner.passesDiffer(readable(expected), readable(actual)));
  }

  /** Merges two runs, of which the steps have been selected but not the names. */
  public LogicalRuns merge(TensorSet expected, TensorSet actual) throws IOException {
    DividedRun own = readable(expected);
    DividedRun theirs = readable(actual);
    if (rename != null) {
      theirs = RunRenamer.rename(theirs, new UserRenames(rename));
    }
    var ownStages = new StagedRun(own, Stages.of(own, theirs));
    var theirStages = new StagedRun(theirs, Stages.of(theirs, own));
    // The expected run's names are used, unless only the actual run has the whole model.
    Named first =
        ownStages.isPipeline()
            ? named(ownStages, theirStages.isPipeline() ? null : theirs)
            : new Named(ownStages, own, Map.of());
    Named second =
        ownStages.isPipeline() && !theirStages.isPipeline()
            ? new Named(theirStages, theirs, Map.of())
            : named(theirStages, first.run);
    return merge(expected, first, actual, second);
  }

  private LogicalRuns merge(TensorSet expected, Named first, TensorSet actual, Named second)
      throws IOException {
    DividedRun own = selected(first.run);
    DividedRun theirs = selected(second.run);
    ModelMerger.Result model = new ModelMerger(executor).merge(own, theirs);
    int shift = actual.firstStep() - expected.firstStep();
    Set<Integer> damaged = new Distribution(expected).damagedSteps();
    new Distribution(actual).damagedSteps().forEach(step -> damaged.add(step - shift));
    IntPredicate damagedInActual = step -> damaged.contains(step - shift);
    JoinedRuns joined =
        Joiner.join(joinable(own, damaged::contains), joinable(theirs, damagedInActual), executor);
    List<MergedTensor> ownTensors =
        allTensors(own, model.expected(), joined.expected(), damaged::contains);
    List<MergedTensor> theirTensors =
        allTensors(theirs, model.actual(), joined.actual(), damagedInActual);
    var renamedModules = new LinkedHashMap<>(first.renamedModules);
    renamedModules.putAll(second.renamedModules);
    return new LogicalRuns(
        new LogicalRun(
            "the expected run",
            expected,
            first.staged,
            second.staged,
            withoutCounterparts(ownTensors, theirTensors, shift),
            SetupMerger.merge(own, theirs)),
        new LogicalRun(
            "the actual run",
            actual,
            second.staged,
            first.staged,
            withoutCounterparts(theirTensors, ownTensors, -shift),
            SetupMerger.merge(theirs, own)),
        joined,
        renamedModules);
  }

  /** Only the PyTorch hook gives tensors roles, and shards their placements. */
  private static boolean isPyTorchRun(TensorSet run) {
    return !run.isOneRank()
        && run.entries().stream().anyMatch(each -> each.provenance().role() != null)
        && run.entries().stream()
            .allMatch(each -> each.shard() == null || each.shard().placement() != null);
  }

  private Named named(StagedRun staged, @Nullable DividedRun other) throws IOException {
    StageNames resolved = NameResolver.resolve(staged, other, executor);
    return resolved == null
        ? new Named(staged, staged.run, Map.of())
        : new Named(staged, RunRenamer.rename(staged.run, resolved), resolved.changedPaths());
  }

  private DividedRun selected(DividedRun run) {
    return filtered(run, each -> names.test(each.name()));
  }

  /** Adds what neither the model nor the joined activations cover, as left out. */
  private static List<MergedTensor> allTensors(
      DividedRun run, List<MergedTensor> model, List<LogicalTensor> joined, IntPredicate damaged) {
    var all = new ArrayList<>(model);
    joined.forEach(each -> all.add(MergedTensor.of(each)));
    var index = new PartIndex(all);
    var rest = new LinkedHashMap<Key, List<TensorEntry>>();
    for (TensorEntry entry : run.entries()) {
      if (!index.covers(entry)) {
        var key = new Key(Distribution.stepOf(entry), entry.name());
        rest.computeIfAbsent(key, _ -> new ArrayList<>()).add(entry);
      }
    }
    rest.forEach(
        (key, parts) -> {
          String why = whyUnjoinable(parts.getFirst(), damaged);
          all.add(
              MergedTensor.of(
                  LogicalTensor.leftOut(
                      key.name, parts, why == null ? "their pieces cannot be joined" : why)));
        });
    return all;
  }

  /** Leaves out what the other run leaves out, so that it is not paired with something else. */
  private static List<MergedTensor> withoutCounterparts(
      List<MergedTensor> tensors, List<MergedTensor> others, int shift) {
    var reasons = new HashMap<Key, String>();
    for (MergedTensor other : others) {
      String why = other.tensor().whyLeftOut();
      if (why != null) {
        reasons.put(new Key(other.step() - shift, other.name()), why);
      }
    }
    // A dump that is left out under its own name may share it with a tensor that is joined.
    others.stream()
        .filter(other -> !other.isLeftOut())
        .forEach(other -> reasons.remove(new Key(other.step() - shift, other.name())));
    return tensors.stream()
        .map(
            each -> {
              String why = reasons.get(new Key(each.step(), each.name()));
              return why == null || each.isLeftOut() ? each : each.leftOut(why);
            })
        .toList();
  }

  private static DividedRun joinable(DividedRun run, IntPredicate damaged) {
    return filtered(run, each -> whyUnjoinable(each, damaged) == null);
  }

  /** The rest of a batch that lacks a piece would look like a smaller batch. */
  private static @Nullable String whyUnjoinable(TensorEntry entry, IntPredicate damaged) {
    return damaged.test(Distribution.stepOf(entry)) && !ModelTensors.includes(entry)
        ? "the step's dump is not complete"
        : StageNames.whyUnmatched(entry);
  }

  private static DividedRun readable(TensorSet set) {
    return filtered(
        new DividedRun(set.entries(), set.setup(), set.firstStep()), TensorEntry::isReadable);
  }

  private static DividedRun filtered(DividedRun run, Predicate<TensorEntry> kept) {
    return new DividedRun(
        run.entries().stream().filter(kept).toList(), run.setup(), run.firstStep());
  }
}
