package dev.weir.cli;

import static dev.weir.base.testing.SampleTraces.EXIT;
import static dev.weir.base.testing.SampleTraces.SYNC;
import static dev.weir.base.testing.SampleTraces.header;
import static dev.weir.base.testing.SampleTraces.race;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code run}, {@code check} and {@code report} give one verdict on a run, however it ends. */
class AgreementTest {
  private static final Pattern COUNTS =
      Pattern.compile("(?m)^(?:weir|wrote .*): ([0-9]+ errors?, [0-9]+ warnings?|no findings)");
  private static final String TWO_BUFFERS = race("known", "main.c:5") + race("weights", "main.c:5");

  private record Summary(int exit, String counts) {}

  @TempDir Path folder;

  /** Whether the random run has anything that {@code --strict} must not pass. */
  private boolean flawed;

  static IntStream seeds() {
    return IntStream.range(0, 60);
  }

  @ParameterizedTest(name = "seed {0}")
  @MethodSource("seeds")
  void theyAgreeOnRandomRunsAndStrictPassesOnlyAFlawlessOne(int seed) throws IOException {
    var random = new Random(seed * 7919L);
    boolean suppressing = random.nextBoolean();
    boolean cut = random.nextInt(4) == 0;
    String options =
        "--strict"
            + writeRandomProgram(random, suppressing)
            + (cut ? " --trace-limit 1K" : "")
            + (random.nextInt(4) == 0 ? " -n 2 --no-slice" : "");
    Files.writeString(folder.resolve("rules"), "kind=race name=known\n");
    String rules = suppressing ? " --suppress /rules" : "";

    Summary run = summaryOf("run --out /first " + options + rules + " -- sh /program.sh");
    Files.move(folder.resolve("first"), folder.resolve("run"));

    assertThat(run.exit() != 0).as("%s for %s", run, options).isEqualTo(flawed);
    assertCheckAndReportGive(run, " /run");
    assertCheckAndReportGive(run, rules + " /run");
    Json recorded = Json.read(folder.resolve("run/findings.json"));
    for (String command : List.of("check", "report --out /page.html")) {
      Json json =
          InProcessWeir.json(
              InProcessWeir.run(folder, command + " --format json /run", false).out());
      assertThat(json.get("errors").count()).isEqualTo(recorded.get("errors").count());
      assertThat(json.get("warnings").count()).isEqualTo(recorded.get("warnings").count());
    }
    if (suppressing && !cut && !options.contains("--timeout")) {
      summaryOf("run --out /plain " + options + " -- sh /program.sh");
      assertCheckAndReportGive(run, rules + " /plain");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"1G", "1K"})
  void aRuleForOneBufferNeverHidesTheSameLinesRaceOnAnother(String limit) throws IOException {
    new ScriptedProgram(folder).send(SYNC.repeat(100) + TWO_BUFFERS + EXIT).write();
    Files.writeString(folder.resolve("by-name"), "kind=race name=known\n");
    Files.writeString(folder.resolve("by-line"), "kind=race site=helper.c:2\n");
    summaryOf("run --out /run --trace-limit " + limit + " -- sh /program.sh");

    assertCheckAndReportGive(new Summary(1, "1 error, 0 warnings"), " --suppress /by-name /run");
    assertCheckAndReportGive(new Summary(0, "0 errors, 0 warnings"), " --suppress /by-line /run");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "rm -r rank1",
        "rm findings.json",
        "echo '{' > findings.json",
        "sed -i 2d rank1/process-1.jsonl",
        "echo ] >> rank1/process-1.jsonl",
        ": > rank1/process-1.jsonl",
        "sed -i s/exited/running/ run.json"
      })
  void aCleanRunThatHasLostAPartNoLongerPassesStrict(String damage) throws IOException {
    new ScriptedProgram(folder).send(SYNC + SYNC + EXIT).write();
    assertThat(summaryOf("run --strict --out /run -n 2 --no-slice -- sh /program.sh").exit())
        .isZero();
    var shell = new ProcessBuilder("sh", "-c", damage).directory(folder.resolve("run").toFile());
    assertThat(shell.start().onExit().join().exitValue()).isZero();

    Summary check = summaryOf("check --strict /run");

    assertThat(check.exit()).isNotZero();
    assertCheckAndReportGive(check, " /run");
  }

  @Test
  void aTraceThatTheProgramLeavesInItsRanksFolderCountsAndAFileBesideTheRunDoesNot()
      throws IOException {
    Files.writeString(folder.resolve("left"), race("x", "main.c:5"));
    new ScriptedProgram(folder)
        .then("cd \"$WEIR_RUN_DIR\"; mkdir rank0; cp ../left rank0/own.jsonl; echo 1 >loss.jsonl")
        .write();

    Summary run = summaryOf("run --strict --out /run -- sh /program.sh");

    assertThat(run).isEqualTo(new Summary(1, "1 error, 0 warnings"));
    assertCheckAndReportGive(run, " /run");
  }

  @Test
  void aCrashedRunIsNeverReportedAsHavingNoFindings() throws IOException {
    new ScriptedProgram(folder).send(SYNC + EXIT).then("kill -SEGV $$").write();

    for (String command : List.of("run --out /run -- sh /program.sh", "check /run")) {
      CommandResult result = InProcessWeir.run(folder, command, false);

      assertThat(result.out() + result.err()).contains("139").doesNotContain("no findings");
      assertThat(result.exit()).isEqualTo(3);
    }
    assertThat(InProcessWeir.run(folder, "check --format sarif /run", false).out())
        .contains("\"executionSuccessful\":false");
  }

  @Test
  void aProcessThatStartsAfterTheTemporaryFolderWasRemovedIsCheckedOrWarnedOf() throws IOException {
    new ScriptedProgram(folder)
        .then("rm -r \"${WEIR_TRACE_SOCKET%/*}\"")
        .then("until [ -S \"$WEIR_TRACE_SOCKET\" ]; do sleep 0.02; done")
        .send(race("x", "main.c:5") + EXIT)
        .write();

    assertThat(
            InProcessWeir.run(folder, "run --out /run --timeout 60 -- sh /program.sh", false).err())
        .contains("error[race]", "were removed during the run");
  }

  /** Returns the options that the way in which it ends needs. */
  private String writeRandomProgram(Random random, boolean suppressing) throws IOException {
    var program = new ScriptedProgram(folder);
    int processes = random.nextInt(12) == 0 ? 0 : 1 + random.nextInt(3);
    flawed = processes == 0;
    for (int i = 0; i < processes; i++) {
      program.send(randomTrace(random, suppressing));
    }
    int exitChoice = random.nextInt(14);
    List<String> badExits =
        List.of("exit 7", "kill -KILL $$", "rm -r \"${WEIR_TRACE_SOCKET%/*}\"; true", "sleep 600");
    flawed |= exitChoice < badExits.size();
    // Only one rank acts, and not before the other has sent its traces.
    program
        .then("touch \"$WEIR_RUN_DIR/sent${RANK:-0}\"")
        .then("[ \"${RANK:-0}\" = 0 ] || exit 0")
        .then("until [ -z \"$RANK\" -o -e \"$WEIR_RUN_DIR/sent1\" ]; do sleep 0.01; done")
        .then(exitChoice < badExits.size() ? badExits.get(exitChoice) : "true")
        .write();
    return exitChoice == badExits.indexOf("sleep 600") ? " --timeout 2" : "";
  }

  private String randomTrace(Random random, boolean suppressing) {
    List<String> sources = List.of("weir-java", "weir-opencl", "weir-torch");
    String start = header(sources.get(random.nextInt(3))) + SYNC.repeat(1 + random.nextInt(80));
    int choice = random.nextInt(16);
    flawed |= choice < 7 || (choice < 9 && !suppressing);
    return start
        + switch (choice) {
          case 0 -> TWO_BUFFERS + EXIT;
          case 1 -> race("x", "main.c:8") + race("y", "main.c:9") + EXIT;
          case 2 -> "{\"op\":\"event_wait\",\"event\":1,\"stream\":1}\n" + EXIT;
          case 3 -> "";
          case 4 -> "{\"op\":\"devi";
          case 5 -> "]\n" + EXIT;
          case 6 -> race("x", null) + "]\n" + EXIT;
          case 7, 8 -> race("known", "main.c:5") + EXIT;
          default -> EXIT;
        };
  }

  private void assertCheckAndReportGive(Summary expected, String arguments) throws IOException {
    assertThat(summaryOf("check --strict" + arguments))
        .as("check%s", arguments)
        .isEqualTo(expected);
    assertThat(summaryOf("report --strict --out /page.html" + arguments))
        .as("report%s", arguments)
        .isEqualTo(expected);
    assertThat(
            Files.readString(folder.resolve("page.html"))
                .replace("no findings", "0 errors, 0 warnings"))
        .contains(expected.counts());
  }

  private Summary summaryOf(String command) {
    CommandResult result = InProcessWeir.run(folder, command, false);
    Matcher counts = COUNTS.matcher(result.out() + result.err());
    assertThat(counts.find()).as("%s gave %s", command, result).isTrue();
    return new Summary(
        result.exit(), counts.group(1).replace("no findings", "0 errors, 0 warnings"));
  }
}
