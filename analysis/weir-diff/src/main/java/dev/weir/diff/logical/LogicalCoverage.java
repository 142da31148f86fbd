package dev.weir.diff.logical;

import dev.weir.base.rank.RankFormat;
import dev.weir.diff.join.JoinedRuns.Doubt;
import dev.weir.diff.join.ModelTensors;
import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.dump.format.TensorRole;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Finds what must agree between two logical runs, and was not compared. */
record LogicalCoverage(LogicalRun expected, LogicalRun actual) {
  /** The first missing rank of each run, or else the first tensor that could not be assembled. */
  List<Doubt> ofRuns() {
    List<Doubt> ranks =
        Stream.of(expected, actual).flatMap(run -> missingRanks(run).stream()).toList();
    return ranks.isEmpty() ? unassembled().stream().toList() : ranks;
  }

  /**
   * The first weight, gradient or update that only one run has.
   *
   * @param common whether a step or a tensor of the program's own may be in one run only
   */
  Optional<Doubt> ofPairs(List<Difference> aligned, boolean common) {
    Set<Integer> sharedSteps =
        expected.distribution.steps().stream()
            .filter(step -> actual.distribution.steps().contains(step + shift()))
            .collect(Collectors.toSet());
    return aligned.stream()
        .filter(each -> !each.isPaired())
        .filter(
            each ->
                sharedSteps.contains(each.position().step())
                    ? mustAgree(each.provenanceEntry())
                        || (!common && each.provenanceEntry().provenance().role() == null)
                    : !common)
        .findFirst()
        .map(
            first ->
                new Doubt(
                    "%s has no `%s` in step %d"
                        .formatted(
                            (first.actual() == null ? actual : expected).title,
                            first.name(),
                            first.position().step()),
                    "check that its ranks hold and train the whole model, and dump the same tensors; or pair it with --rename, or leave it out with --exclude"));
  }

  /** The first update that some replicas lack. Those that have it may all be right. */
  Optional<Doubt> ofReplicas() {
    return partlyUpdated(expected).or(() -> partlyUpdated(actual));
  }

  /** A sharded optimizer leaves every parameter to one rank, so none is updated on all. */
  private static Optional<Doubt> partlyUpdated(LogicalRun run) {
    var complete = new HashSet<Integer>();
    var partial = new ArrayList<MergedTensor>();
    for (MergedTensor update : run.tensors) {
      MergedTensor parameter =
          update.anchor().provenance().role() == TensorRole.UPDATED
              ? run.named(update.step(), ModelParts.parameterOf(update.name()))
              : null;
      int replicas = parameter == null ? 0 : parameter.replicas().size();
      if (update.replicas().size() < replicas) {
        partial.add(update);
      } else if (replicas > 1) {
        complete.add(update.step());
      }
    }
    return partial.stream()
        .filter(each -> complete.contains(each.step()))
        .findFirst()
        .map(
            first ->
                new Doubt(
                    "in %s, `%s` is updated in step %d only on %s, though other ranks hold it too"
                        .formatted(
                            run.title,
                            ModelParts.parameterOf(first.name()),
                            first.step(),
                            RankFormat.format(first.ranks())),
                    "give it to every rank's optimizer, or if the ranks copy it later, leave its update out with --exclude"));
  }

  /** The objection to a suspect in or after a step that a run's ranks count differently. */
  Optional<Doubt> ofStep(int step) {
    return outOfStep(expected, step).or(() -> outOfStep(actual, step + shift()));
  }

  private static Optional<Doubt> outOfStep(LogicalRun run, int last) {
    return run.distribution.steps().stream()
        .filter(step -> step <= last && !run.distribution.ranksOutOfStep(step).isEmpty())
        .findFirst()
        .map(
            step ->
                new Doubt(
                    "in %s, step %d has no training on %s, so the ranks' steps do not correspond"
                        .formatted(
                            run.title,
                            step,
                            RankFormat.format(run.distribution.ranksOutOfStep(step))),
                    "check that every rank trains, and mark the steps with `weir_torch.end_step()`"));
  }

  private int shift() {
    return actual.set.firstStep() - expected.set.firstStep();
  }

  private static Optional<Doubt> missingRanks(LogicalRun run) {
    return run.distribution.steps().stream()
        .filter(step -> !run.distribution.ranksLacking(step).isEmpty())
        .findFirst()
        .map(
            step ->
                new Doubt(
                    "%s has %d ranks, and no dump of step %d from %s"
                        .formatted(
                            run.title,
                            run.distribution.size(),
                            step,
                            RankFormat.format(run.distribution.ranksLacking(step))),
                    "put every rank's folder in the run, or choose other steps with --steps"));
  }

  private Optional<Doubt> unassembled() {
    return Stream.of(expected, actual)
        .flatMap(
            run ->
                run.tensors.stream()
                    .filter(each -> each.isLeftOut() && !each.replicas().isEmpty())
                    .filter(each -> mustAgree(each.anchor()))
                    .limit(1)
                    .map(
                        first ->
                            new Doubt(
                                "`%s` of step %d cannot be assembled in %s, since %s"
                                    .formatted(
                                        first.name(),
                                        first.step(),
                                        run.title,
                                        first.tensor().whyLeftOut()),
                                "dump it on every rank, as a DTensor if it is sharded, or leave it out with --exclude")))
        .findFirst();
  }

  /** A buffer may be a cache that only one form of a model keeps. */
  private static boolean mustAgree(TensorEntry entry) {
    return ModelTensors.includes(entry)
        && !entry.provenance().isState()
        && entry.provenance().role() != TensorRole.BUFFER;
  }
}
