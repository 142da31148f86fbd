package dev.weir.tests.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import dev.weir.cli.CommandResult;
import dev.weir.cli.InProcessWeir;
import dev.weir.tests.support.NativePrograms;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(300)
class ShakeTest {
  private static final String RACY =
      """
      import static dev.weir.tensor.DataType.INT32;
      import dev.weir.runtime.*;

      public class Racy {
        public static void main(String[] args) {
          try (var device = Device.open()) {
            var a = device.stream("a");
            var b = device.stream("b");
            var x = device.buffer("x", INT32, 1024);
            var y = device.buffer("y", INT32, 1024);
            a.fill(x, 0);
            a.synchronize();
            a.fill(x, 7);
            if (World.current().rank() != Integer.parseInt(args[0])) {
              b.waitFor(a.record());
            }
            b.copy(x, y);
            b.dump("y", y);
          }
        }
      }
      """;

  @TempDir static Path programs;
  @TempDir Path folder;

  @BeforeAll
  static void build() throws IOException {
    Files.writeString(programs.resolve("Racy.java"), RACY);
    NativePrograms.compileCases(programs.resolve("cases"));
    NativePrograms.compile(
        programs.resolve("two"), "-g", Weir.ROOT.resolve("examples/two_queues.c").toString());
    String[] arguments = {
      "-proc:none",
      "-cp",
      System.getProperty("java.class.path"),
      programs.resolve("Racy.java").toString()
    };
    assertThat(
            java.util.spi.ToolProvider.findFirst("javac")
                .orElseThrow()
                .run(System.out, System.err, arguments))
        .isZero();
  }

  @Test
  @Tag("slow")
  void missingWaitIsUnstableUnderTheFirstSeed() throws IOException {
    var weir = new Weir(folder);
    weir.optimizes = true;
    CommandResult result =
        weir.run(
            "shake", "--out", "out", Weir.ROOT.resolve("examples/MissingWait.java").toString());

    assertThat(result.out())
        .startsWith(
            """
            unstable: seed 1 changes line 1 of the output
              in program order:  blurred 64 images; 0 pixels are wrong
              shaken:            blurred 64 images; 4191817 pixels are wrong

            """)
        .contains("error[race]: `blur`", "compute.launch(BLUR")
        .endsWith("--seed 1\n");
    assertThat(result.exit()).isOne();
    assertThat(folder.resolve("out").toFile().list())
        .containsExactlyInAnyOrder("program-order", "seed-1", "shake.json", "report.html");
  }

  @Test
  @Tag("slow")
  void aTensorOfOneRankIsNamedOnAnotherDriverAndDiffPointsToItsRace() throws IOException {
    var weir = new Weir(folder);
    Json json =
        shake(
            weir,
            1,
            "--out=out",
            "--device=opencl",
            "-n",
            "2",
            "--share-devices",
            "--",
            "sh",
            "-c",
            "\"$WEIR_JAVA\" -cp \"$CLASSPATH:$0\" Racy 1",
            programs.toString());

    assertThat(json.get("first").get("name").string()).isEqualTo("y");
    assertThat(
            List.of(json.get("first").get("step").count(), json.get("first").get("rank").count()))
        .containsOnly(1L);
    assertThat(json.get("findings").items().getFirst().get("behind").value()).isEqualTo(true);
    assertThat(weir.run("diff", "out/program-order", "out/seed-1").out())
        .contains("`y` at step 1 on rank 1", "A finding touches it", "error[race]: `copy` reads x");
    assertThat(weir.run("diff", "--format=json", "out/program-order", "out/seed-1").out())
        .contains("\"findings\":[{\"kind\":\"race\"");
  }

  @Test
  @Tag("slow")
  void aDumpThatIsCutShortIsAWarning() throws IOException {
    String script = "\"$WEIR_JAVA\" -cp \"$CLASSPATH:$0\" Racy 1";
    Json json =
        shake(
            new Weir(folder),
            1,
            "--strict",
            "--runs=1",
            "--dump-limit=1K",
            "--",
            "sh",
            "-c",
            script,
            programs.toString());

    assertThat(json.get("verdict").string()).isEqualTo("stable");
    assertThat(json.get("warnings").strings()).anyMatch(warning -> warning.contains("unfinished"));
  }

  @Test
  void anOpenClProgramsSeedReplaysAndItsFixIsStable() throws IOException {
    String two = programs.resolve("two").toString();
    Json found = shake(new Weir(folder), 1, "--", two);
    Json replayed = shake(new Weir(folder), 1, "--seed=" + found.get("seed").count(), "--", two);

    assertThat(List.of(found, replayed))
        .allMatch(each -> each.get("first").get("expected").string().equals("42"));
    assertTheFixIsStable(5);
  }

  @Test
  @Tag("slow")
  void thatFixIsStableOverAHundredSchedules() throws IOException {
    assertTheFixIsStable(100);
  }

  private void assertTheFixIsStable(int runs) throws IOException {
    String two = programs.resolve("two").toString();
    Json fixed = shake(new Weir(folder), 0, "--strict", "--runs=" + runs, "--", two, "fixed");

    assertThat(fixed.get("verdict").string()).isEqualTo("stable");
    assertThat(fixed.get("runs").count()).isEqualTo(runs);
  }

  @ParameterizedTest
  @CsvSource({"out_of_order, 1", "overwritten_input, 1", "early_load, 0", "early_store, 0"})
  @Tag("slow")
  void aRaceThatAPlainRunHidesIsShownWhetherOrNotTheSanitizerSeesIt(String scene, int races)
      throws IOException {
    String[] command = {
      "--runs=3", "--", programs.resolve("cases").toString(), "shaken_" + scene, "bug"
    };
    Json json = shake(new Weir(folder), 1, command);

    assertThat(json.get("first").get("expected").string()).isEqualTo("7");
    assertThat(json.get("replays").value()).isEqualTo(true);
    assertThat(json.get("findings").items()).hasSize(races);
    command[4] = "fixed";
    assertThat(shake(new Weir(folder), 0, command).get("set_aside").strings())
        .singleElement()
        .asString()
        .contains("line 2");
  }

  @Test
  @Tag("slow")
  void aResultThatIsWordedLikeATimingIsCompared() throws IOException {
    String two = programs.resolve("two").toString();
    Json json =
        shake(new Weir(folder), 1, "--", "sh", "-c", "echo time series total: $(\"$0\") ms", two);

    assertThat(json.get("first").get("expected").string()).isEqualTo("time series total: 42 ms");
  }

  @Test
  @Tag("slow")
  void timingsThatProgramOrderRepeatsAreSetAsideAndNamed() throws IOException {
    String cases = programs.resolve("cases").toString();
    Json json =
        shake(
            new Weir(folder),
            0,
            "--strict",
            "--runs=1",
            "--",
            cases,
            "shaken_coarse_timings",
            "bug");

    assertThat(json.get("set_aside").strings()).anyMatch(note -> note.contains("lines 1, 2, 3"));
  }

  @Test
  @Tag("slow")
  void usingWorkAfterAFailedPollIsUnstable() throws IOException {
    Json json =
        shake(
            new Weir(folder),
            1,
            "--runs=3",
            "--",
            programs.resolve("cases").toString(),
            "shaken_careless_poll",
            "bug");

    assertThat(json.get("first").get("actual").string()).isEqualTo("0");
  }

  @Test
  @Tag("slow")
  void ofTwoRacesThatOneScheduleReversesTheOneThatMattersIsNamed() throws IOException {
    Json json =
        shake(
            new Weir(folder),
            1,
            "--",
            programs.resolve("cases").toString(),
            "shaken_two_races",
            "bug");

    assertThat(json.get("findings").items())
        .filteredOn(finding -> finding.get("behind").value().equals(true))
        .extracting(finding -> finding.get("other_name").string())
        .containsExactly("clEnqueueFillBuffer");
  }

  @Test
  @Tag("slow")
  void aCorrectProgramThatPollsAndSleepsIsStableAndEveryRunGetsTheInput() throws IOException {
    var weir = new Weir(folder);
    weir.input = "shaken_waits\n";
    Json json =
        shake(
            weir,
            0,
            "--strict",
            "--runs=4",
            "--",
            "sh",
            "-c",
            "read -r scene && \"$0\" $scene fixed",
            programs.resolve("cases").toString());

    assertThat(json.get("set_aside").strings())
        .anyMatch(note -> note.contains("may count its polls"));
  }

  @Test
  @Tag("slow")
  void aRaceThatChangesOnlyTheExitCodeCountsAndOneThatChangesNothingIsStillShown()
      throws IOException {
    String two = programs.resolve("two").toString();
    Json exit = shake(new Weir(folder), 1, "--", "sh", "-c", "test $(\"$0\") = 42", two);
    CommandResult idle =
        new Weir(folder).run("shake", "--runs=1", "--", "sh", "-c", "\"$0\" >/dev/null", two);

    assertThat(exit.get("first").get("kind").string()).isEqualTo("exit");
    assertThat(idle.out())
        .startsWith("stable")
        .contains("Reversing 1 race changed nothing", "error[race]", "only its exit code");
    assertThat(idle.exit()).isZero();
  }

  private static Json shake(Weir weir, int exit, String... arguments) throws IOException {
    CommandResult result =
        weir.run(
            Stream.concat(Stream.of("shake", "--format=json"), Stream.of(arguments))
                .toArray(String[]::new));
    assertThat(result.exit()).as(result.out() + result.err()).isEqualTo(exit);
    return InProcessWeir.json(result.out());
  }
}
