package dev.weir.tests.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.Prerequisites;
import dev.weir.cli.CommandResult;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(300)
class WorkersRunTest {
  private static final String JAVA = "\"$WEIR_JAVA\" dev.weir.tests.run.";

  @TempDir Path folder;
  private Weir weir;

  @BeforeEach
  void putTheProgramsOnTheClassPath() {
    weir = new Weir(folder);
    weir.environment.put("CLASSPATH", Weir.ROOT.resolve("tests/target/test-classes").toString());
    weir.environment.put("OF_THIS_TEST", folder.toString());
  }

  @AfterEach
  void noProcessIsLeft() {
    assertThat(ProcessHandle.allProcesses().filter(this::isOfThisTest).map(ProcessHandle::info))
        .isEmpty();
  }

  @Test
  void aRankThatAsksForADeviceOutsideItsSliceIsToldOfNoSlice() throws IOException {
    weir.environment.put("CUDA_VISIBLE_DEVICES", "0,1");

    CommandResult result =
        shell(2, "[ $RANK = 0 ] || { echo 'CUDA error: invalid device ordinal' >&2; exit 1; }")
            .finish();

    assertThat(result.err()).contains("cuda:$LOCAL_RANK, add --no-slice");
  }

  @Test
  void eachRankHasItsNumberItsPortsAndItsSliceAndOnlyTheFirstHasInput() throws IOException {
    weir.environment.put("CUDA_VISIBLE_DEVICES", "4,5,6,7");
    weir.environment.put("RANK", "9");
    weir.input = "typed";
    CommandResult result =
        shell(
                2,
                "echo $RANK$LOCAL_RANK$RANK_ID$CLOUD_TPU_TASK_ID $WORLD_SIZE$RANK_SIZE $CUDA_VISIBLE_DEVICES $(cat); echo $MASTER_ADDR,$MASTER_PORT,$WEIR_RANK_PORTS >&2")
            .finish();

    assertThat(result.out().lines())
        .containsExactlyInAnyOrder("[rank 0] 0000 22 4,5 typed", "[rank 1] 1111 22 6,7");
    assertThat(stored("rank1/stdout.log")).isEqualTo("1111 22 6,7\n");
    assertThat(stored("rank1/stderr.log"))
        .isEqualTo(stored("rank0/stderr.log"))
        .startsWith("127.0.0.1,");
    assertThat(stored("rank0/stderr.log").strip().split(",", -1))
        .hasSize(4)
        .doesNotHaveDuplicates();
    assertThat(result.exit()).isZero();
  }

  @Test
  @Tag("slow")
  void tooFewDevicesOrNoSuchCommandStartsNothing() throws IOException {
    Prerequisites.requireFile("/etc/OpenCL/vendors/pocl.icd");
    weir.environment.put("POCL_DEVICES", "pthread pthread");
    CommandResult few =
        weir.run("run", "-n", "3", "--device", "opencl", "--out", "out", "--", "echo");
    CommandResult absent = weir.run("run", "-n", "3", "--out", "out", "--", "absent");

    assertThat(few.err()).contains("--device opencl has 2 devices for 3 workers").hasLineCount(1);
    assertThat(absent.err()).contains("absent: cannot be run").hasLineCount(1);
    assertThat(List.of(few.exit(), absent.exit())).containsOnly(2);
    assertThat(folder.resolve("out")).doesNotExist();
    assertThat(
            weir.run(
                    "run",
                    "-n",
                    "3",
                    "--device",
                    "opencl",
                    "--share-devices",
                    "--",
                    "printenv",
                    "WEIR_OPENCL_DEVICES")
                .out()
                .lines())
        .containsExactlyInAnyOrder("[rank 0] 0", "[rank 1] 0", "[rank 2] 1");
  }

  @Test
  void aKilledRankStopsTheOthersAndAllThatTheyStarted() throws IOException {
    Weir.Started started =
        shell(3, "(trap '' TERM; setsid sleep 600 &); exec " + JAVA + "RankProgram 1");
    ProcessHandle.of(pidOf(started, 1, 3)).orElseThrow().destroyForcibly();
    CommandResult result = started.finish();

    assertThat(result.err())
        .contains(
            "rank 1 failed first, with exit code 137, as if killed by signal 9",
            "  | met 3 as",
            "ranks 0, 2 were in World.barrier at RankProgram.java:");
    assertThat(stored("run.json")).contains("\"failed_rank\":1");
    assertThat(result.exit()).isEqualTo(3);
  }

  @Test
  @Tag("slow")
  void aRankThatHangsIsFoundAtTheTimeout() throws IOException {
    CommandResult result = shell(2, JAVA + "RankProgram 0; true", "--timeout", "5").finish();

    assertThat(result.err())
        .contains(
            "timed out",
            "rank 0 was in Thread.sleep at RankProgram.java:",
            "rank 1 was in World.barrier at RankProgram.java:");
    assertThat(result.exit()).isEqualTo(3);
  }

  @Test
  @Tag("slow")
  void anInterruptStopsEveryRank() throws IOException {
    Weir.Started started = shell(2, JAVA + "RankProgram 0");
    pidOf(started, 0, 2);
    started.process().destroy();
    CommandResult result = started.finish();

    assertThat(result.err())
        .contains("interrupted", "ranks 0, 1 were still running")
        .doesNotContain("failed first");
    assertThat(result.exit()).isEqualTo(3);
  }

  @Test
  @Tag("slow")
  void aFloodComesAsWholeLinesAndItsLogHasALimit() throws IOException {
    CommandResult result =
        shell(
                4,
                "yes $RANK$RANK$RANK$RANK$RANK$RANK | head -n 200000; printf end",
                "--trace-limit",
                "1M")
            .finish();

    assertThat(
            result
                .out()
                .lines()
                .collect(Collectors.groupingBy(line -> line, Collectors.counting())))
        .hasSize(8)
        .containsEntry("[rank 3] 333333", 200_000L)
        .containsEntry("[rank 0] end", 1L);
    assertThat(folder.resolve("out/rank2/stdout.log")).hasSize(1 << 20);
    assertThat(result.err()).contains("the stdout of rank 2 is kept only in part");
  }

  @Test
  @Tag("slow")
  void aFailureEndsAFloodThatHasNoEndAndNoLineFeed() throws IOException {
    CommandResult result =
        shell(2, "[ $RANK = 0 ] && exec tr '\\0' x </dev/zero; sleep 0.1; echo why >&2; exit 5")
            .finish();

    assertThat(result.err())
        .contains("rank 1 failed first, with exit code 5; its last lines were:\nweir:   | why\n");
    assertThat(result.out().lines()).allMatch(line -> line.startsWith("[rank 0] x"));
  }

  @Test
  void aRankThatThrewAndHasNotExitedYetIsNamedToo() throws IOException {
    CommandResult result =
        shell(2, "[ $RANK = 0 ] && exit 1; echo 'ValueError: cause' >&2; sleep 600").finish();

    assertThat(result.err())
        .contains(
            "rank 0 failed first",
            "rank 1 had printed an exception, which may be the cause: ValueError: cause");
  }

  @Test
  @Tag("slow")
  void aReaderThatLeavesOrStallsDoesNotKeepTheJobAlive() throws IOException {
    CommandResult left =
        weir.startUnder(
                List.of("sh", "-c", "\"$@\" | head -n 1", "-"), "run", "-n", "2", "--", "yes")
            .finish();
    // The shell holds the pipe open, and never reads it.
    List<String> stalling = List.of("sh", "-c", "mkfifo pipe; exec 3<>pipe; \"$@\" >pipe", "-");
    CommandResult stalled =
        weir.startUnder(stalling, "run", "-n", "2", "--timeout", "1", "--", "yes").finish();

    assertThat(left.err()).contains("as if killed by signal 13");
    assertThat(stalled.err()).contains("timed out");
    assertThat(stalled.exit()).isEqualTo(3);
  }

  @Test
  @Tag("slow")
  void sixteenRanksMeetAndTheFindingThatTheyShareIsPrintedOnce() throws IOException {
    CommandResult result =
        shell(16, JAVA + "RankProgram && " + JAVA + "DeviceProgram race close").finish();

    assertThat(result.out().lines().filter(line -> line.contains("met 16"))).hasSize(16);
    assertThat(result.err()).containsOnlyOnce("error[race]").contains("on ranks 0-15", "1 error");
    assertThat(weir.run("check", "out").out())
        .containsOnlyOnce("error[race]")
        .contains("on ranks 0-15");
    assertThat(result.exit()).isOne();
  }

  private long pidOf(Weir.Started started, int rank, int ranks) {
    for (int each = 0; each < ranks; each++) {
      started.awaitOutput("[rank " + each + "] met");
    }
    Matcher line =
        Pattern.compile("\\[rank " + rank + "] met .* as ([0-9]+)")
            .matcher(Weir.read(started.out()));
    assertThat(line.find()).isTrue();
    return Long.parseLong(line.group(1));
  }

  private boolean isOfThisTest(ProcessHandle process) {
    try {
      return Files.readString(
              Path.of("/proc/" + process.pid() + "/environ"), StandardCharsets.ISO_8859_1)
          .contains("OF_THIS_TEST=" + folder);
    } catch (IOException _) {
      return false;
    }
  }

  private Weir.Started shell(int ranks, String script, String... options) throws IOException {
    var words = new ArrayList<>(List.of("run", "--out", "out", "-n", "" + ranks));
    words.addAll(List.of(options));
    words.addAll(List.of("--", "sh", "-c", script));
    return weir.start(words.toArray(String[]::new));
  }

  private String stored(String file) {
    return Weir.read(folder.resolve("out").resolve(file));
  }
}
