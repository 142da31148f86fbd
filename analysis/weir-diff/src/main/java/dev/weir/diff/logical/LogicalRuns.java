package dev.weir.diff.logical;

import dev.weir.diff.file.TensorFileContents;
import dev.weir.diff.join.JoinedRuns;
import dev.weir.diff.join.JoinedRuns.Doubt;
import dev.weir.diff.join.StepSplit;
import dev.weir.diff.result.Assessment;
import dev.weir.diff.result.Comparison;
import dev.weir.diff.result.UnreadInput;
import dev.weir.diff.set.TensorEntry;
import dev.weir.diff.set.TensorSet;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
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

  /** Throws if a missing rank or shard has left nothing to compare. */
  public void requireTensors() throws IOException {
    List<Doubt> doubts = coverage.ofRuns();
    if (!doubts.isEmpty() && !shareTensors()) {
      throw new IOException(
          "nothing was compared, since "
              + doubts.getFirst().summary()
              + "; "
              + doubts.getFirst().advice());
    }
  }

  /** The note for a comparison whose verdict goes rank by rank and pass by pass. */
  public String adviceToMerge() {
    return "the runs divide the work differently (%s): the assessment joins their tensors, but the verdict goes by rank and name; add --common to join them for the verdict too"
        .formatted(new LogicalNotes(expected, actual).division());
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
      doubts.addAll(joined.doubts());
    }
    var unread = new ArrayList<>(comparison.unread());
    doubts.forEach(doubt -> unread.add(toUnread(doubt)));
    var notes = new ArrayList<>(new LogicalNotes(expected, actual).all(renamedModules));
    notes.addAll(joined.notes());
    notes.addAll(comparison.notes());
    return new RankLabels(expected, actual, joined.splits())
        .addTo(
            new Comparison(
                comparison.tensors(),
                comparison.first(),
                unread,
                comparison.warnings(),
                notes,
                comparison.aligned(),
                comparison.setup(),
                doubted(comparison.assessment(), doubts)));
  }

  private static @Nullable Assessment doubted(@Nullable Assessment assessment, List<Doubt> doubts) {
    return assessment == null || assessment.suspect() != null || doubts.isEmpty()
        ? assessment
        : new Assessment(
            Assessment.Conclusion.UNSURE,
            doubts.getFirst().summary(),
            null,
            doubts.getFirst().advice(),
            assessment.errors());
  }

  /** Unread input keeps the verdict from being a pass. */
  private UnreadInput toUnread(Doubt doubt) {
    return new UnreadInput(
        TensorFileContents.NAMELESS,
        new TensorEntry.RunPosition(null, null, 0),
        actual().path(),
        "was compared only in part: " + doubt.summary() + "; " + doubt.advice(),
        true,
        UnreadInput.ByteComparison.UNKNOWN);
  }
}
