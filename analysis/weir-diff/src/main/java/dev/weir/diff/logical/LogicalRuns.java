package dev.weir.diff.logical;

import dev.weir.diff.join.JoinedRuns;
import dev.weir.diff.join.JoinedRuns.Doubt;
import dev.weir.diff.join.StepSplit;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorSet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Two logical runs, which are compared like any two runs of one device. */
public final class LogicalRuns {
  private final LogicalRun expected;
  private final LogicalRun actual;
  private final JoinedRuns joined;
  private final Map<String, String> renamedModules;
  private final LogicalCoverage coverage;

  LogicalRuns(
      LogicalRun expected,
      LogicalRun actual,
      JoinedRuns joined,
      Map<String, String> renamedModules) {
    this.expected = expected;
    this.actual = actual;
    this.joined = joined;
    this.renamedModules = renamedModules;
    coverage = new LogicalCoverage(expected, actual);
  }

  /** The tensors of the expected run. */
  public TensorSet expected() {
    return expected.set;
  }

  /** The tensors of the actual run, after the user's renames. */
  public TensorSet actual() {
    return actual.set;
  }

  /** How the runs divide the batch, in each step in which either does. */
  public List<StepSplit> splits() {
    return joined.splits();
  }

  /**
   * The steps in which a run's gradients are taken as clipping left them, as the expected run
   * counts.
   */
  public Set<Integer> clippedSteps() {
    return Stream.of(expected, actual)
        .flatMap(
            run ->
                run.tensors.stream()
                    .filter(MergedTensor::isClipped)
                    .map(each -> each.step() - run.set.firstStep() + expected.set.firstStep()))
        .collect(Collectors.toSet());
  }

  /** Whether the runs have a tensor of the same step and name that counts toward a verdict. */
  public boolean shareTensors() {
    return expected().entries().stream()
        .filter(each -> !each.provenance().isState() && !each.provenance().isOperator())
        .anyMatch(
            each -> {
              MergedTensor other = actual.behind(each);
              return other != null && !other.isLeftOut();
            });
  }

  /** Whether a rank or a shard is missing. */
  public boolean areIncomplete() {
    return !coverage.ofRuns().isEmpty();
  }

  /**
   * Says in a comparison of the runs' own tensors why their logical runs had nothing to compare.
   */
  public Comparison withDoubts(Comparison byRank) {
    List<Doubt> doubts = coverage.ofRuns();
    Assessment old = byRank.assessment();
    return new Comparison(
        byRank.tensors(),
        byRank.first(),
        withUnread(byRank, doubts),
        byRank.warnings(),
        byRank.notes(),
        byRank.aligned(),
        byRank.setup(),
        old == null || doubts.isEmpty() ? old : unsure(old, null, doubts.getFirst()));
  }

  /**
   * The notes on how the runs were merged, and on what was left out.
   *
   * @param common whether the verdict uses the logical runs, and not only the assessment
   */
  public List<String> notes(boolean common) {
    var notes = new ArrayList<>(new LogicalNotes(expected, actual).all(renamedModules, common));
    notes.addAll(joined.notes());
    return notes;
  }

  /**
   * Completes a comparison of the two sets with what only their ranks show: the rank of a fault and
   * its cause, and what was not compared.
   *
   * @param common whether the user allows steps and tensors of their own that only one run has
   */
  public Comparison complete(Comparison comparison, boolean common) throws IOException {
    var doubts = new ArrayList<>(coverage.ofRuns());
    if (doubts.isEmpty()) {
      coverage.ofPairs(comparison.aligned(), common).ifPresent(doubts::add);
      coverage.ofReplicas().ifPresent(doubts::add);
      doubts.addAll(joined.doubts());
    }
    Assessment assessment = doubted(comparison.assessment(), doubts);
    Assessment.Suspect suspect = assessment == null ? null : assessment.suspect();
    Integer step = suspect == null ? null : suspect.difference().position().step();
    Doubt outOfStep = step == null ? null : coverage.ofStep(step).orElse(null);
    if (assessment != null && outOfStep != null) {
      assessment = unsure(assessment, null, outOfStep);
    }
    var notes = new ArrayList<>(notes(common));
    notes.addAll(comparison.notes());
    return new RankLabels(expected, actual, joined.splits())
        .addTo(
            new Comparison(
                comparison.tensors(),
                comparison.first(),
                withUnread(comparison, doubts),
                comparison.warnings(),
                notes,
                comparison.aligned(),
                comparison.setup(),
                assessment));
  }

  /**
   * A fault in what was compared stands. But parameters that differ from the start may only have
   * been paired wrongly, as experts are that each rank numbers from 0.
   */
  private static @Nullable Assessment doubted(@Nullable Assessment assessment, List<Doubt> doubts) {
    if (assessment == null || doubts.isEmpty()) {
      return assessment;
    }
    Assessment.Suspect suspect = assessment.suspect();
    return suspect != null && suspect.phase() != Assessment.Phase.PARAMETERS
        ? assessment
        : unsure(assessment, suspect, doubts.getFirst());
  }

  private static Assessment unsure(
      Assessment assessment, Assessment.@Nullable Suspect suspect, Doubt doubt) {
    return new Assessment(
        Assessment.Conclusion.UNSURE,
        doubt.summary(),
        suspect,
        doubt.advice(),
        assessment.errors());
  }

  private List<UnreadInput> withUnread(Comparison comparison, List<Doubt> doubts) {
    return Stream.concat(comparison.unread().stream(), doubts.stream().map(this::toUnread))
        .toList();
  }

  /** Unread input keeps the verdict from being a pass. */
  private UnreadInput toUnread(Doubt doubt) {
    return UnreadInput.ofGap(actual().path(), doubt.summary() + "; " + doubt.advice());
  }
}
