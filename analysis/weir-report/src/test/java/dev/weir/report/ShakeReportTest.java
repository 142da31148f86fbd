package dev.weir.report;

import static dev.weir.base.testing.SampleTraces.race;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.run.RunOutcome;
import dev.weir.results.run.SourceRoots;
import dev.weir.results.shake.ResultChange;
import dev.weir.results.shake.ShakeResult;
import dev.weir.results.shake.ShakenRun;
import dev.weir.sanitizer.Finding;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ShakeReportTest {
  @TempDir Path folder;
  private ShakenRun programOrder;
  private Finding race;

  @BeforeEach
  void runInProgramOrder() throws IOException {
    Path trace = Files.writeString(folder.resolve("t.jsonl"), race("x", "main.c:5"));
    CheckedTrace checked = TraceCheck.of(trace, SuppressionSet.NONE).result(0);
    race = checked.verdict().findings().getFirst();
    programOrder = run(0, ExitStatus.SUCCESS, List.of(checked));
  }

  @Test
  void anUnstableProgramGetsItsChangeItsRaceAndItsSeed() throws IOException {
    ShakeReport report =
        unstable(1, new ResultChange.OutputChange(0, 2, "42\n", "0\n"), List.of(race));

    assertThat(text(report))
        .startsWith(
            """
            unstable: seed 3 changes line 2 of the output
              in program order:  42
              shaken:            0

            That schedule reverses this race:

            error[race]""")
        .endsWith("weir: replay it with --seed 3\n");
    Json json = Rendered.parse(Rendered.capture(report::json));
    assertThat(json.get("verdict").string()).isEqualTo("unstable");
    assertThat(json.get("seed").count()).isEqualTo(3);
    assertThat(json.get("first").get("actual").string()).isEqualTo("0");
    assertThat(json.get("findings").items().getFirst().get("behind").value()).isEqualTo(true);
  }

  @Test
  void aLineNamesItsRankWhereThereAreSeveralAndItsByteWhereTheTextLooksTheSame() {
    var change = new ResultChange.OutputChange(1, 1, "a\u00fe", "a\u00ff");

    assertThat(unstable(2, change, List.of()).summary())
        .startsWith("unstable: seed 3 changes line 1 of the output of rank 1")
        .endsWith("byte 2 is 0xfe against 0xff");
  }

  @Test
  void aChangeThatNoRaceExplainsSaysSo() throws IOException {
    var crash = new ExitStatus(ExitStatus.Reason.EXITED, 139, null);

    assertThat(text(unstable(1, new ResultChange.ExitChange(ExitStatus.SUCCESS, crash), List.of())))
        .contains("changes how the program ends", "signal 11", "No reported race explains it");
  }

  @Test
  void aStableProgramIsStillShownTheRaceThatChangedNothing() throws IOException {
    ShakeReport report =
        report(
            new ShakeResult(
                programOrder, 1, 8, 9, null, null, List.of(race), List.of("w"), List.of("n")));

    assertThat(text(report))
        .startsWith("stable: 8 schedules gave what program order gives")
        .contains("Reversing 1 race changed nothing", "error[race]")
        .endsWith("note: n\nwarning: w\n");
    assertThat(report.hasFindingsOrWarnings()).isTrue();
  }

  @Test
  void aRunThatTimedOutIsQuotedInPlaceOfAVerdict() throws IOException {
    Files.writeString(
        Files.createDirectory(folder.resolve("rank0")).resolve("stderr.log"), "stuck\n");
    ShakenRun late = run(4, new ExitStatus(ExitStatus.Reason.TIMED_OUT, 143, null), List.of());
    var result =
        new ShakeResult(programOrder, 1, 4, 5, null, late, List.of(), List.of(), List.of());

    assertThat(report(result).whyStopped())
        .containsExactly(
            "no verdict: with seed 4, the program timed out, and was stopped",
            "  | stuck",
            "a shaken program is slower; --timeout gives it longer");
  }

  private ShakeReport unstable(int ranks, ResultChange change, List<Finding> suspects) {
    var counterexample =
        new ShakeResult.Counterexample(
            run(3, ExitStatus.SUCCESS, List.of()), change, suspects, true);
    return report(
        new ShakeResult(
            programOrder, ranks, 3, 10, counterexample, null, suspects, List.of(), List.of()));
  }

  private ShakenRun run(long seed, ExitStatus exit, List<CheckedTrace> traces) {
    return new ShakenRun(
        seed, folder, new RunOutcome(exit, traces, List.of(), List.of(), List.of()));
  }

  private static ShakeReport report(ShakeResult result) {
    return new ShakeReport(result, new SourceLocator(SourceRoots.workingDirectory()));
  }

  private static String text(ShakeReport report) throws IOException {
    return Rendered.print(out -> report.text(new Terminal(false), out));
  }
}
