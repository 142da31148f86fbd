package dev.weir.diff.logical;

import dev.weir.diff.join.StepSplit;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Assessment.Suspect;
import dev.weir.diff.result.Assessment.TensorError;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Divergence;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorEntry.RunPosition;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Puts the ranks back into a comparison of logical runs. A tensor has a rank if only that one holds
 * it. The suspect and the first divergence also have one if only that rank's part is wrong.
 */
final class RankLabels {
  private final LogicalRun expected;
  private final LogicalRun actual;
  private final List<StepSplit> splits;

  /** By the position of the tensor in the expected run. */
  private final Map<RunPosition, Integer> blamed = new HashMap<>();

  RankLabels(LogicalRun expected, LogicalRun actual, List<StepSplit> splits) {
    this.expected = expected;
    this.actual = actual;
    this.splits = splits;
  }

  Comparison addTo(Comparison comparison) throws IOException {
    Divergence first = comparison.first();
    Assessment assessment = comparison.assessment();
    Suspect suspect = assessment == null ? null : assessment.suspect();
    if (first != null) {
      var _ = explain(first.difference());
    }
    List<String> causes = suspect == null ? List.of() : explain(suspect.difference());
    return new Comparison(
        labelled(comparison.tensors()),
        first == null ? null : labelled(first),
        comparison.unread(),
        comparison.warnings(),
        comparison.notes(),
        labelled(comparison.aligned()),
        comparison.setup(),
        assessment == null ? null : labelled(assessment, causes));
  }

  /** Notes the rank that is to blame for a difference, and returns the causes among the ranks. */
  private List<String> explain(Difference difference) throws IOException {
    TensorEntry own = difference.expected();
    TensorEntry theirs = difference.actual();
    if (own == null || theirs == null) {
      return List.of();
    }
    var causes = new ArrayList<>(explain(actual, expected, theirs, own, own.position()));
    if (causes.isEmpty()) {
      causes.addAll(explain(expected, actual, own, theirs, own.position()));
    }
    if (isApplied(expected, own) || isApplied(actual, theirs)) {
      causes.add(
          "`%s` is here the gradient that the optimizer saw, after any reduction, scaling or clipping"
              .formatted(difference.name()));
    }
    return causes;
  }

  private List<String> explain(
      LogicalRun run, LogicalRun other, TensorEntry own, TensorEntry reference, RunPosition key)
      throws IOException {
    MergedTensor tensor = run.behind(own);
    if (tensor == null || !run.hasManyRanks()) {
      return List.of();
    }
    List<Integer> ranks = RankBlame.of(tensor, own, reference);
    if (ranks.size() == 1) {
      blamed.putIfAbsent(key, ranks.getFirst());
    }
    // The assessment has named a factor that the losses show already.
    boolean factorIsInLoss =
        splits.stream()
            .anyMatch(each -> Objects.equals(each.step(), key.step()) && each.excess() != 1);
    return new RankCauses(run, other, own, reference).find(ranks, factorIsInLoss);
  }

  private static boolean isApplied(LogicalRun run, TensorEntry entry) {
    MergedTensor tensor = run.behind(entry);
    return tensor != null && tensor.isApplied();
  }

  private Assessment labelled(Assessment assessment, List<String> causes) {
    Suspect old = assessment.suspect();
    Suspect suspect = null;
    if (old != null) {
      var sentences = new ArrayList<>(causes);
      if (causes.isEmpty() || !assessment.summary().contains(old.explanation())) {
        sentences.add(old.explanation());
      }
      suspect =
          new Suspect(
              labelled(old.difference()),
              old.phase(),
              old.module(),
              old.operator(),
              old.site(),
              String.join("; ", sentences));
    }
    return new Assessment(
        assessment.conclusion(),
        assessment.summary(),
        suspect,
        assessment.advice(),
        assessment.errors().stream()
            .map(
                each ->
                    new TensorError(
                        labelled(each.difference()),
                        each.phase(),
                        each.module(),
                        each.error(),
                        each.explained()))
            .toList());
  }

  private Divergence labelled(Divergence first) {
    return new Divergence(
        labelled(first.difference()),
        first.precedingCount(),
        labelled(first.inputs()),
        first.uncomparedInputs(),
        first.producerMismatch(),
        labelled(first.concurrent()));
  }

  private List<Difference> labelled(List<Difference> differences) {
    return differences.stream().map(this::labelled).toList();
  }

  private Difference labelled(Difference difference) {
    Integer rank =
        difference.expected() == null ? null : blamed.get(difference.expected().position());
    if (rank == null) {
      rank = onlyRank(actual, difference.actual());
    }
    if (rank == null && !actual.hasManyRanks()) {
      rank = onlyRank(expected, difference.expected());
    }
    if (!expected.hasManyRanks() && !actual.hasManyRanks()) {
      rank = 0;
    }
    RunPosition old = difference.position();
    return new Difference(
        new RunPosition(old.step(), rank, old.order()),
        difference.expected(),
        difference.actual(),
        difference.outcome(),
        difference.inferences());
  }

  private static @Nullable Integer onlyRank(LogicalRun run, @Nullable TensorEntry entry) {
    MergedTensor tensor = run.hasManyRanks() ? run.behind(entry) : null;
    List<Integer> ranks = tensor == null ? List.of() : tensor.ranks();
    return ranks.size() == 1 ? ranks.getFirst() : null;
  }
}
