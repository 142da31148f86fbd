package dev.weir.tests.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.cli.CommandResult;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(300)
class RunTest {
  private static final String DEVICE_PROGRAM = "\"$WEIR_JAVA\" dev.weir.tests.run.DeviceProgram ";

  @TempDir Path folder;
  private Weir weir;

  @BeforeEach
  void putTheProgramOnTheClassPath() {
    weir = new Weir(folder);
    weir.environment.put("CLASSPATH", Weir.ROOT.resolve("tests/target/test-classes").toString());
  }

  @Test
  void theProgramKeepsItsStreamsArgumentsAndLocaleAndSeeingNothingIsAWarning() throws IOException {
    weir.input = "typed\n";
    weir.environment.put("LC_ALL", "C");
    Files.writeString(folder.resolve("file"), "expanded");
    String script = "cat; printf '<%s>' \"$@\" \"$LC_ALL\" \"$(printf '\\303\\251')\"";

    CommandResult result =
        weir.run(
            "run", "--", "sh", "-c", script, "sh", "@file", "--strict", "--", "", "a \"b\"", "-h");

    assertThat(result.out()).isEqualTo("typed\n<@file><--strict><--><><a \"b\"><-h><C><é>");
    assertThat(result.err()).contains("warning: no event arrived").doesNotContain("no findings");
    assertThat(result.exit()).isZero();
    assertThat(weir.run("run", "--strict", "--", "true").exit()).isEqualTo(1);
  }

  @Test
  void eachProcessHasItsOwnTraceAndAFindingNamesItsProcessAndRank() throws IOException {
    CommandResult result =
        shell(DEVICE_PROGRAM + "work close & RANK=3 " + DEVICE_PROGRAM + "race close & echo $!")
            .finish();

    assertThat(result.exit()).isEqualTo(1);
    assertThat(result.err())
        .contains(
            "in rank 3, process " + result.out().strip() + ": out/rank3/",
            "1 error",
            "from 2 traces");
    assertThat(folder.resolve("out/rank0")).isNotEmptyDirectory();
  }

  @Test
  @Tag("slow")
  void aProcessThatStartsTracingAfterTheProgramHasEndedIsChecked() throws IOException {
    assertThat(weir.run("run", "--", "sh", "-c", DEVICE_PROGRAM + "race close &").exit())
        .isEqualTo(1);
  }

  @Test
  @Tag("slow")
  void aProcessThatIsLeftRunningOrDiesUnnoticedIsAWarning() throws IOException {
    Weir.Started started =
        weir.start("run", "--strict", "--", "sh", "-c", DEVICE_PROGRAM + "hang; sleep 20 & true");
    hanging(started).destroyForcibly();
    CommandResult result = started.finish();

    assertThat(result.err())
        .contains("did not end normally", "sleep) was left running", "0 errors, 2 warnings");
    assertThat(result.exit()).isEqualTo(1);
  }

  @Test
  void theUsersJvmOptionsReachTheProgramAndNotWeir() throws IOException {
    weir.environment.put("JAVA_TOOL_OPTIONS", "-XX:+UseG1GC");

    assertThat(shell("echo $JAVA_TOOL_OPTIONS").finish())
        .extracting(CommandResult::exit, CommandResult::out)
        .containsExactly(0, "-XX:+UseG1GC\n");
  }

  @Test
  void whatAKilledProgramDidIsReportedWithTheKernelThatWasRunning() throws IOException {
    Weir.Started started = shell("exec " + DEVICE_PROGRAM + "work race hang");
    hanging(started).destroyForcibly();
    CommandResult result = started.finish();

    assertThat(result.exit()).isEqualTo(1);
    assertThat(result.err())
        .contains("signal 9", "error[race]", "ends while kernel `stuck`")
        .doesNotContain("leak");
    assertThat(stored("findings.json")).contains("\"complete\":false");
  }

  @Test
  @Tag("slow")
  void aLongProgramsErrorIsPrintedAtOnceAndASignalToWeirStopsEvenOrphans() throws IOException {
    Weir.Started started = shell("(" + DEVICE_PROGRAM + "race hang &); trap '' TERM; sleep 600");
    ProcessHandle orphan = hanging(started);
    started.awaitOutput("weir: found race at dev/weir/tests/run/DeviceProgram.java:");
    List<ProcessHandle> others = started.process().descendants().toList();
    started.process().destroy();
    CommandResult result = started.finish();

    assertThat(result.exit()).isEqualTo(1);
    assertThat(result.err()).contains("interrupted", "error[race]").doesNotContain("leak");
    assertThat(stored("run.json")).contains("\"status\":\"interrupted\"");
    assertThat(weir.run("check", "out").out()).contains("its status is interrupted");
    assertThat(others).isNotEmpty();
    // A zombie that nobody has reaped still counts as alive, but has no command.
    assertThat(Stream.concat(others.stream(), Stream.of(orphan)))
        .allMatch(process -> process.info().command().isEmpty());
  }

  @Test
  @Tag("slow")
  void anUnclosedDeviceLeaksUnlessAHookClosesIt() throws IOException {
    CommandResult leaky =
        weir.run("run", "--device", "cpu:2", "--", "sh", "-c", DEVICE_PROGRAM + "name");

    assertThat(leaky.out()).isEqualTo("cpu:2\n");
    assertThat(leaky.err()).contains("warning[leak]: stream s", "warning[leak]: buffer x");
    assertThat(leaky.exit()).isZero();
    assertThat(shell(DEVICE_PROGRAM + "close-in-hook").finish().err()).contains("no findings");
  }

  @Test
  @Tag("slow")
  void pastTheTraceLimitAllIsStillCheckedAndTheStoredPartNeverLooksClean() throws IOException {
    CommandResult result =
        weir.run(
            "run",
            "--out",
            "out",
            "--trace-limit",
            "8K",
            "--",
            "sh",
            "-c",
            DEVICE_PROGRAM + "interrupt work race close");

    assertThat(result.exit()).isEqualTo(1);
    assertThat(result.err()).contains("error[race]", "stored only in part");
    assertThat(Files.size(folder.resolve("out/rank0/process-1.jsonl"))).isBetween(7_000L, 8_192L);
    assertThat(weir.run("check", "out"))
        .matches(check -> check.exit() == 1 && check.out().contains("error[race]"));
    assertThat(weir.run("check", "out/rank0/process-1.jsonl"))
        .matches(check -> check.exit() == 1 && check.out().contains("error[not-modelled]"));
  }

  @Test
  @Tag("slow")
  void aBrokenLineFromAProducerIsExit2AndLosesNeitherTheEarlierFindingNorTheTrace()
      throws IOException {
    weir.input =
        "{\"op\":\"free\",\"buffer\":1}\n{\"op\":\"oops\"}\n"
            + "{\"op\":\"device_sync\"}\n".repeat(100_000);

    CommandResult result = shell(DEVICE_PROGRAM + "send").finish();

    assertThat(result.exit()).isEqualTo(2);
    assertThat(result.err())
        .contains("error[invalid-handle]", "process-1.jsonl: line 2: field `op`")
        .doesNotContain("program failed");
    assertThat(stored("rank0/process-1.jsonl")).isEqualTo(weir.input);
  }

  /** Runs a script, and waits for what it leaves in the background. */
  private Weir.Started shell(String script) throws IOException {
    return weir.start("run", "--out", "out", "--", "sh", "-c", script + "; wait");
  }

  private static ProcessHandle hanging(Weir.Started started) {
    started.awaitOutput("hanging ");
    return ProcessHandle.of(
            Long.parseLong(Weir.read(started.out()).strip().substring("hanging ".length())))
        .orElseThrow();
  }

  private String stored(String file) {
    return Weir.read(folder.resolve("out").resolve(file));
  }
}
