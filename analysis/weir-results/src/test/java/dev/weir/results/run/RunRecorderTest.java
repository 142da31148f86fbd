package dev.weir.results.run;

import static dev.weir.base.testing.SampleTraces.SYNC;
import static dev.weir.base.testing.SampleTraces.race;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Claiming a run directory, and merging the ranks that share one. */
class RunRecorderTest {
  private static final String RACE = race("x", "main.c:5");

  @TempDir Path folder;

  @Test
  void ranksAreMergedAsTheyEndAndTheRunEndsWithTheLast() throws IOException {
    RunRecorder first = join(0, "job");
    RunRecorder second = join(1, "job");

    store(second, 1, RACE, 0);
    assertThat(second.infoIfEnded()).isEmpty();
    assertThat(stored().warnings()).anyMatch(warning -> warning.endsWith("has no end of rank 0"));

    List<MergedFinding> findings = store(first, 0, RACE, 0);
    assertThat(first.infoIfEnded().orElseThrow().succeeded()).isTrue();
    assertThat(stored().traces()).extracting(CheckedTrace::rank).containsExactly(0, 1);
    assertThat(stored().warnings()).containsExactly("rank 0: careful", "rank 1: careful");
    assertThat(Files.readString(folder.resolve("out/findings.json")))
        .contains("\"errors\":2,\"warnings\":2")
        .doesNotContain("failed");
    assertThat(findings.getFirst().ranks()).containsExactly(0, 1);
    assertThat(second.claimPrinting(findings.getFirst())).isTrue();
    assertThat(first.claimPrinting(findings.getFirst())).isFalse();
  }

  @Test
  void aRankThatFailsEndsTheRunAtOnceAndStaysItsCause() throws IOException {
    RunRecorder first = join(0, "job");
    RunRecorder second = join(1, "job");

    store(second, 1, SYNC, 7);
    assertThat(second.infoIfEnded()).isPresent();
    store(first, 0, SYNC, 0);

    assertThat(Files.readString(folder.resolve("out/run.json")))
        .contains("\"status\":\"exited\",\"exit_code\":7,\"failed_rank\":1");
    assertThat(Files.readString(folder.resolve("out/findings.json")))
        .endsWith("\"failed\":true}\n");
  }

  @Test
  void noRankComesTwiceAndNoOtherJobJoinsUntilTheClaimIsAbandoned() throws IOException {
    RunRecorder recorder = join(1, "job");

    assertThatThrownBy(() -> join(1, "job")).hasMessageContaining("holds a run of rank 1");
    assertThatThrownBy(() -> join(0, "other")).hasMessageContaining("holds another job's run");
    recorder.directory().abandon();
    assertThat(join(1, "other").messagePrefix()).isEqualTo("rank 1: ");
  }

  @Test
  void withNoFolderGivenAJobsRanksMeetAndAJobThatComesAgainTakesTheNext() throws IOException {
    Path first = open(null, 0, "same").directory().root();

    assertThat(first.getFileName().toString()).matches("job-\\w+");
    assertThat(open(null, 1, "same").directory().root()).isEqualTo(first);
    assertThat(open(null, 0, "same").directory().root()).hasToString(first + "-2");
  }

  @Test
  void aRunWhoseRanksWeirStartsHasItsFolderToItself() throws IOException {
    Path out = folder.resolve("out");
    RunRecorder recorder =
        RunRecorder.open(out, folder, List.of("sh"), List.of(), 4, 0, environment(1, "job"));

    assertThat(recorder.messagePrefix()).isEmpty();
    assertThat(recorder.info().ranks()).isEqualTo(4);
    assertThatThrownBy(
            () -> RunRecorder.open(out, folder, List.of("sh"), List.of(), 4, 0, Map.of()))
        .hasMessageContaining("holds another run");
  }

  private RunRecorder join(int rank, String job) throws IOException {
    return open(folder.resolve("out"), rank, job);
  }

  private RunRecorder open(Path out, int rank, String job) throws IOException {
    return RunRecorder.open(out, folder, List.of("sh"), List.of(), null, 0, environment(rank, job));
  }

  private static Map<String, String> environment(int rank, String job) {
    return Map.of("WORLD_SIZE", "2", "RANK", Integer.toString(rank), "WEIR_JOB_ID", job);
  }

  private static List<MergedFinding> store(
      RunRecorder recorder, int rank, String trace, int exitCode) throws IOException {
    Path file = Files.writeString(TraceFiles.create(recorder.directory().root(), rank, 1), trace);
    var exit = new ExitStatus(ExitStatus.Reason.EXITED, exitCode, null);
    var outcome =
        new RunOutcome(
            exit,
            List.of(TraceCheck.of(file, SuppressionSet.NONE).result(rank)),
            List.of(),
            List.of(RunWarning.of("careful")),
            List.of());
    return recorder.store(exit, outcome.toResults(recorder.messagePrefix()), false, () -> true);
  }

  private CheckResults stored() throws IOException {
    Path run = folder.resolve("out");
    return StoredRun.asRecorded(run, RunInfo.read(run).orElseThrow()).results();
  }
}
