package dev.weir.results.run;

import static dev.weir.base.testing.SampleTraces.EXIT;
import static dev.weir.base.testing.SampleTraces.SYNC;
import static dev.weir.base.testing.SampleTraces.race;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import dev.weir.sanitizer.Finding;
import dev.weir.trace.Severity;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class StoredRunTest {
  private static final String TWO_BUFFERS = race("known", "main.c:5") + race("weights", "main.c:5");

  @TempDir Path folder;
  private Path run;
  private Path trace;

  @Test
  void aRuleIsAppliedToEachOccurrenceOfAStoredTrace() throws IOException {
    record(TWO_BUFFERS, "", true);

    CheckedTrace checked = check("name=known").results().traces().getFirst();

    assertThat(checked.verdict().findings()).extracting(Finding::buffer).containsExactly("weights");
    assertThat(checked.verdict().suppressed()).isOne();
  }

  @Test
  void withoutItsTraceAFindingIsDroppedOnlyByARuleThatMatchesEveryOccurrence() throws IOException {
    record(TWO_BUFFERS, "", false);

    StoredRun byName = check("name=known");
    StoredRun byLine = check("site=helper.c:2");

    assertThat(byName.results().count(Severity.ERROR)).isOne();
    assertThat(byName.notes()).singleElement().asString().contains("may match only part of it");
    assertThat(byLine.results().count(Severity.ERROR)).isZero();
    assertThat(byLine.results().traces().getFirst().verdict().suppressed()).isEqualTo(2);
    assertThat(byLine.notes()).isEmpty();
  }

  @Test
  void aRuleForOneCallerNeverDropsTheFindingThatCountsAllFurtherCallers() throws IOException {
    record(
        IntStream.range(0, 150).mapToObj(i -> race("x", "main.c:" + i)).collect(joining()),
        "",
        false);

    assertThat(check("site=main.c:100").results().traces().getFirst().verdict().suppressed())
        .isZero();
    assertThat(check("site=helper.c:1").results().count(Severity.ERROR)).isZero();
  }

  @Test
  void aRunKeepsItsOwnRulesWithoutTheirComments() throws IOException {
    record(TWO_BUFFERS, "# reviewed\n\nname=known\n", true);

    CheckedTrace checked = check("name=weights").results().traces().getFirst();

    assertThat(checked.verdict().findings()).isEmpty();
    assertThat(checked.rules()).containsExactly("name=known", "name=weights");
  }

  @Test
  void aMovedRunReportsItsMalformedTraceOnceUnderItsNewName() throws IOException {
    record(SYNC + "]\n", "", true);
    run = Files.move(run, folder.resolve("moved"));

    assertThat(check("").results().unreadable())
        .singleElement()
        .asString()
        .startsWith(run.resolve("rank0/process-1.jsonl") + ": line 2");
  }

  @Test
  void aTraceThatHasLostEventsKeepsItsRecordedFindings() throws IOException {
    record(race("x", "main.c:5") + EXIT, "", true);
    Files.writeString(trace, SYNC);

    CheckResults results = check("").results();

    assertThat(results.count(Severity.ERROR)).isOne();
    assertThat(results.warnings()).singleElement().asString().contains("has lost events");
  }

  private void record(String events, String rules, boolean stored) throws IOException {
    run = folder.resolve("run");
    RunDirectory directory =
        RunDirectory.create(run, RunInfo.starting(List.of("sh"), List.of(), 1, null, 0));
    trace = Files.writeString(TraceFiles.create(run, 0, 1), events);
    TraceCheck check = TraceCheck.of(trace, SuppressionSet.parse(rules, "rules"));
    CheckedTrace checked = stored ? check.result(0) : check.result(0).partlyStored();
    directory.finish(
        ExitStatus.SUCCESS,
        new CheckResults(List.of(checked), List.of(), check.failure().stream().toList()));
  }

  private StoredRun check(String rules) throws IOException {
    return StoredRun.check(
        run, RunInfo.read(run).orElseThrow(), SuppressionSet.parse(rules, "rules"));
  }
}
