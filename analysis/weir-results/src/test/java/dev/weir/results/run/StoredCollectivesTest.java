package dev.weir.results.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.SampleRank;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.CollectiveCheck;
import dev.weir.results.check.FindingsJson;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.Severity;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Rank 1 of three uses the wrong reduction, in a call that comes after {@link #CUT} bytes. */
class StoredCollectivesTest {
  private static final long WHOLE = 1 << 20;
  private static final long CUT = 1000;
  private static final String RULE = "kind=collective-mismatch site=train.py:9";

  @TempDir Path folder;
  private Path run;
  private boolean fallsOutOfStep;

  @ParameterizedTest
  @ValueSource(longs = {WHOLE, CUT})
  void checkingARunAgainGivesWhatItRecorded(long traceLimit) throws IOException {
    record("", traceLimit, true);

    assertThat(errors(check(""))).containsExactly(FindingKind.COLLECTIVE_MISMATCH);
    assertThat(json(check(""))).isEqualTo(Files.readString(run.resolve("findings.json")));
  }

  @ParameterizedTest
  @ValueSource(longs = {WHOLE, CUT})
  void aRunKeepsTheRuleThatSilencedItsMismatch(long traceLimit) throws IOException {
    record(RULE, traceLimit, true);

    assertThat(errors(check(""))).isEmpty();
    assertThat(suppressed(check(""))).isOne();
    assertThat(json(check(""))).isEqualTo(Files.readString(run.resolve("findings.json")));
  }

  @ParameterizedTest
  @ValueSource(longs = {WHOLE, CUT})
  void aFurtherRuleSilencesOnlyTheMismatchThatItNames(long traceLimit) throws IOException {
    record("", traceLimit, true);

    assertThat(errors(check(RULE))).isEmpty();
    assertThat(suppressed(check(RULE))).isOne();
    assertThat(errors(check("kind=collective-mismatch site=other.py"))).hasSize(1);
  }

  @ParameterizedTest
  @ValueSource(longs = {WHOLE, CUT})
  void suppressingAMismatchThatEndedTheMatchingLeavesAWarning(long traceLimit) throws IOException {
    fallsOutOfStep = true;
    record("", traceLimit, true);

    assertThat(errors(check(RULE))).isEmpty();
    assertThat(check(RULE).count(Severity.WARNING)).isOne();
  }

  @Test
  void aMovedRunThatHasLostATraceKeepsItsMismatchUnderTheNewNames() throws IOException {
    record("", WHOLE, true);
    run = Files.move(run, folder.resolve("moved"));
    Files.delete(run.resolve("rank1/process-1.jsonl"));

    CheckResults results = check("");

    assertThat(errors(results)).containsExactly(FindingKind.COLLECTIVE_MISMATCH);
    assertThat(results.warnings()).singleElement().asString().contains("is missing");
    assertThat(json(results)).doesNotContain(folder.resolve("run") + "/");
  }

  @Test
  void ranksThatWereEachCheckedAloneAreMatchedFromTheirFiles() throws IOException {
    record("", WHOLE, false);

    assertThat(errors(check(""))).containsExactly(FindingKind.COLLECTIVE_MISMATCH);
  }

  @Test
  void whatWasNeitherMatchedNorStoredDoesNotPassAsClean() throws IOException {
    record("", CUT, false);

    assertThat(errors(check(""))).isEmpty();
    assertThat(check("").count(Severity.WARNING)).isPositive();
  }

  @Test
  void aRunThatRecordedNothingIsMatchedFromItsFiles() throws IOException {
    record("", WHOLE, true);
    Files.delete(run.resolve("findings.json"));

    assertThat(errors(check(""))).containsExactly(FindingKind.COLLECTIVE_MISMATCH);
  }

  /** Checks and stores the ranks' traces as a run does. Only rank 1's has the limit. */
  private void record(String rules, long traceLimit, boolean matches) throws IOException {
    run = folder.resolve("run");
    RunDirectory directory =
        RunDirectory.create(run, RunInfo.starting(List.of("sh"), List.of(), 3, null, 0));
    var collectives = new CollectiveCheck(SuppressionSet.parse(rules, "rules"), _ -> {});
    var traces = new ArrayList<CheckedTrace>();
    for (int rank = 0; rank < 3; rank++) {
      var calls = new SampleRank(rank, 3);
      for (int step = 0; step < 20; step++) {
        calls.barrier(5);
      }
      if (fallsOutOfStep && rank == 1) {
        calls.barrier(7);
      }
      byte[] events = calls.allReduce(rank == 1 ? "max" : "sum", 8, 9).exit().getBytes(UTF_8);
      Path file = TraceFiles.create(run, rank, 1);
      var store = new TraceStore(file, rank == 1 ? traceLimit : WHOLE, false);
      store.append(events, 0, events.length);
      store.close(false);
      TraceCheck check = collectives.start(file.toString(), _ -> {});
      check.read(new ByteArrayInputStream(events));
      CheckedTrace trace = check.result(rank);
      traces.add(store.cutReason() == null ? trace : trace.partlyStored());
    }
    var results = new CheckResults(traces, List.of(), List.of());
    directory.finish(ExitStatus.SUCCESS, matches ? collectives.addTo(results) : results);
  }

  private CheckResults check(String rules) throws IOException {
    return StoredRun.check(
            run, RunInfo.read(run).orElseThrow(), SuppressionSet.parse(rules, "rules"))
        .results();
  }

  private static List<FindingKind> errors(CheckResults results) {
    return results.traces().stream()
        .flatMap(trace -> trace.verdict().findings().stream())
        .filter(finding -> finding.severity() == Severity.ERROR)
        .map(Finding::kind)
        .toList();
  }

  private static long suppressed(CheckResults results) {
    return results.traces().stream().mapToLong(trace -> trace.verdict().suppressed()).sum();
  }

  private static String json(CheckResults results) throws IOException {
    var out = new ByteArrayOutputStream();
    FindingsJson.write(results, out);
    return out.toString(UTF_8);
  }
}
