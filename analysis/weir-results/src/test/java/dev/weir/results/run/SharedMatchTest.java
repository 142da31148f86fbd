package dev.weir.results.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.file.TempDirectory;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.RankStack;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import dev.weir.sanitizer.FindingKind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Matching the collectives of three ranks that each have a Weir of their own. */
class SharedMatchTest {
  private static final int RANKS = 3;

  @TempDir Path folder;
  private final List<RunRecorder> recorders = new ArrayList<>();
  private SuppressionSet rules = SuppressionSet.NONE;

  /** Rank 1 takes the maximum, where the others take the sum. */
  @BeforeEach
  void startTheRanks() throws IOException {
    for (int rank = 0; rank < RANKS; rank++) {
      var environment = Map.of("WORLD_SIZE", "" + RANKS, "RANK", "" + rank, "WEIR_JOB_ID", "job");
      recorders.add(
          RunRecorder.open(out(), folder, List.of("sh"), List.of(), null, 0, environment));
      Files.writeString(
          TraceFiles.create(out(), rank, 1),
          """
          {"op":"trace","version":1,"rank":%1$s}
          {"op":"group_join","group":"0","rank":%1$s,"members":[0,1,2]}
          {"op":"collective_enter","call":1,"group":"0","seq":1,"kind":"all-reduce","reduce":"%2$s"}
          {"op":"exit"}
          """
              .formatted(rank, rank == 1 ? "max" : "sum"));
    }
  }

  @Test
  void onlyTheLastRankToEndMatches() throws IOException {
    assertThat(end(1, 0)).isInstanceOf(JobMatch.Pending.class);
    assertThat(end(2, 0)).isInstanceOf(JobMatch.Pending.class);
    assertThat(kindsIn(recorded())).isEmpty();
    assertThat(recorded().warnings()).containsExactly(out() + " has no end of rank 0");

    assertThat(end(0, 0).writesPage()).isTrue();
    assertThat(kindsIn(recorded())).containsExactly(FindingKind.COLLECTIVE_MISMATCH);
    assertThat(kindsIn(checkedAgain())).containsExactly(FindingKind.COLLECTIVE_MISMATCH);
  }

  @Test
  void theFirstRankToFailMatchesAndItsResultOutlastsLaterMerges() throws IOException {
    JobMatch first = end(0, 134);
    JobMatch second = end(1, 143);

    assertThat(first.writesPage()).isTrue();
    assertThat(second.writesPage()).isFalse();
    for (CheckResults results :
        List.of(second.reportFor(CheckResults.ofWarnings(List.of())), recorded(), checkedAgain())) {
      assertThat(kindsIn(results)).containsExactly(FindingKind.COLLECTIVE_MISMATCH);
      assertThat(results.traces()).hasSize(RANKS);
    }
  }

  @Test
  void aKilledJobIsMatchedFromTheFilesThatAreLeft() throws IOException {
    new TempDirectory(out().resolve("rank2")).close();

    assertThat(kindsIn(checkedAgain())).contains(FindingKind.COLLECTIVE_MISMATCH);
  }

  @Test
  void aWeirThatIsKilledWhileItEndsHasLeftItsStacks() throws IOException {
    var frame = new RankStack.Frame("load", "train.py:3", false);
    List<RankStack> stacks = List.of(new RankStack(1, 101, List.of(List.of(frame))));
    recorders.get(1).directory().storeStacksEarly(stacks);
    assertThat(checkedAgain().stacks()).isEqualTo(stacks);

    end(0, 143);
    assertThat(checkedAgain().stacks()).isEqualTo(stacks);
  }

  @Test
  void theRunsRulesApplyAndAreRecorded() throws IOException {
    rules = SuppressionSet.parse("kind=collective-mismatch", "rules");
    for (int rank = 0; rank < RANKS; rank++) {
      end(rank, 0);
    }

    assertThat(kindsIn(recorded())).doesNotContain(FindingKind.COLLECTIVE_MISMATCH);
    assertThat(kindsIn(checkedAgain())).doesNotContain(FindingKind.COLLECTIVE_MISMATCH);
    assertThat(recorded().traces()).anyMatch(trace -> trace.verdict().suppressed() == 1);
  }

  private JobMatch end(int rank, int exitCode) throws IOException {
    Path file = out().resolve("rank" + rank + "/process-1.jsonl");
    var exit = new ExitStatus(ExitStatus.Reason.EXITED, exitCode, null);
    var own =
        new CheckResults(List.of(TraceCheck.of(file, rules).result(rank)), List.of(), List.of());
    recorders.get(rank).store(exit, own, false, () -> true);
    return recorders.get(rank).matchCollectives(exit, exitCode != 0, rules, () -> true);
  }

  private Path out() {
    return folder.resolve("out");
  }

  private CheckResults recorded() throws IOException {
    return StoredRun.asRecorded(out(), RunInfo.read(out()).orElseThrow()).results();
  }

  private CheckResults checkedAgain() throws IOException {
    return StoredRun.check(out(), RunInfo.read(out()).orElseThrow(), SuppressionSet.NONE).results();
  }

  private static List<FindingKind> kindsIn(CheckResults results) {
    return results.traces().stream()
        .flatMap(trace -> trace.verdict().findings().stream())
        .map(finding -> finding.kind())
        .toList();
  }
}
