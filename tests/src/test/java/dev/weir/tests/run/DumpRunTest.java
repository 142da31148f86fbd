package dev.weir.tests.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.Prerequisites;
import dev.weir.cli.CommandResult;
import dev.weir.dump.format.IndexEntry;
import dev.weir.dump.format.StoredStep;
import dev.weir.tests.support.Manual;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(300)
class DumpRunTest {
  private static final String TRAIN = Weir.ROOT.resolve("examples/Train.java").toString();

  /** Its second step dumps a small tensor, dies as its argument says, and dumps 4 MB. */
  private static final String DUMPING =
      """
      import dev.weir.tensor.Tensor;

      void main(String[] death) throws Exception {
        var dump = dev.weir.dump.Dump.current();
        dump.add("x", Tensor.of(new float[4]));
        dump.endStep();
        dump.add("x", Tensor.of(new float[4]));
        if (death[0].equals("throw")) {
          throw new IllegalStateException();
        } else if (!death[0].equals("none")) {
          new ProcessBuilder("sh", "-c", "kill -" + death[0] + " $PPID").start();
          Thread.sleep(60_000);
        }
        dump.add("large", Tensor.of(new float[1_000_000]));
        IO.println("went on");
      }
      """;

  @TempDir Path folder;
  private Weir weir;

  @BeforeEach
  void writeProgram() throws IOException {
    weir = new Weir(folder);
    Files.writeString(folder.resolve("Dumping.java"), DUMPING);
  }

  @Test
  @Tag("slow")
  void aPlantedFaultIsNamedAsTheManualShowsAndAnotherSummationOrderIsClose() throws IOException {
    CommandResult good = train("good", "--dump", TRAIN);
    train("bad", "--dump", "1,2", TRAIN, "fault");
    train("reordered", "--dump=1-2", TRAIN, "reorder");
    CommandResult bad = weir.run("diff", "good", "bad");
    CommandResult reordered = weir.run("diff", "good", "reordered");

    assertThat(good.err()).contains("dumped 26 tensors in 2 steps");
    assertThat(bad.out())
        .contains("`hidden` at step 2 on rank 0", "so look at `activate`")
        .containsPattern(shownOutput("docs/guides/comparing-runs.md"));
    assertThat(bad.exit()).isOne();
    assertThat(reordered.out()).startsWith("round-off").contains("close: ");
    assertThat(reordered.exit()).isZero();

    IndexEntry hidden =
        StoredStep.read(folder.resolve("bad/rank0/dump/step2"), false).entries().get(5);
    List<String> trace = Files.readAllLines(folder.resolve("bad/rank0/process-1.jsonl"));
    assertThat(trace.get((int) hidden.provenance().traceLine() - 1))
        .contains("\"launch\"", "\"dump\"", "\"h\"");
    assertThat(trace.get((int) hidden.provenance().producer().traceLine() - 1))
        .contains("\"launch\"", "\"activate\"");
  }

  @Test
  @Tag("slow")
  void kernelsAloneNameTheFaultAcrossDevicesAndFromStatistics() throws IOException {
    Prerequisites.requireFile("/etc/OpenCL/vendors/pocl.icd");
    train("cpu", "--dump-kernels", "--dump-only", "product.*", "--dump-only", "activate.*", TRAIN);
    train(
        "opencl",
        "--device",
        "opencl",
        "--dump-kernels",
        "--dump-statistics",
        "--dump-only",
        "product.*",
        "--dump-only",
        "activate.*",
        TRAIN,
        "fault");

    assertThat(weir.run("diff", "cpu", "opencl").out())
        .contains("`activate.y` at step 2", "so look at `activate`");
    assertThat(weir.run("diff", "--steps", "1", "cpu", "opencl").out())
        .startsWith("round-off")
        .contains("close: ");
  }

  @ParameterizedTest
  @CsvSource({
    "KILL, was stopped in it",
    "TERM, was stopped in it",
    "throw, the program failed in it"
  })
  void aProgramThatDiesLeavesItsFinishedStepsAndMarksTheLast(String death, String mark)
      throws IOException {
    CommandResult run = weir.run("run", "--out", "out", "--dump", "Dumping.java", death);
    CommandResult show = weir.run("show", "out");

    assertThat(run.err()).contains("the dump of step 2 of rank 0 is unfinished", mark);
    assertThat(show.out())
        .hasLineCount(5)
        .contains("its program failed or was stopped")
        .contains("step 2 of rank 0 is unfinished")
        .doesNotContain("step 1");
    assertThat(show.exit()).isZero();
  }

  /** A limit on the size of files makes a write fail as a full disk does. */
  @ParameterizedTest
  @CsvSource({"1000, 16G, cannot be written", "unlimited, 1M, raise --dump-limit"})
  void aFullDiskOrBudgetStopsTheDumpAndNotTheProgram(String blocks, String limit, String cause)
      throws IOException {
    CommandResult run =
        weir.run(
            "run",
            "--out",
            "out",
            "--dump-limit",
            limit,
            "--",
            "sh",
            "-c",
            "ulimit -f " + blocks + "; \"$WEIR_JAVA\" Dumping.java none");

    assertThat(run.out()).isEqualTo("went on\n");
    assertThat(run.err()).contains("the dump of step 2 of rank 0 is unfinished", cause);
    assertThat(run.exit()).isZero();
    assertThat(folder.resolve("out/rank0/dump/step2").toFile().list()).hasSize(2);
  }

  @Test
  void eachProcessHasItsOwnStepsAndDumpingNothingIsAWarning() throws IOException {
    weir.run(
        "run",
        "--out",
        "two",
        "--dump",
        "1",
        "--",
        "sh",
        "-c",
        "for i in 1 2; do \"$WEIR_JAVA\" Dumping.java none; done");

    assertThat(weir.run("show", "two").out()).hasLineCount(3).contains("process2/x");
    assertThat(weir.run("run", "--out", "none", "--dump", "--", "true").err())
        .contains("warning: no tensor was dumped");
    assertThat(weir.run("diff", "none", "none").err()).contains("a run that dumped nothing");
  }

  /** Matches a text that starts as a page's first example does, where "..." is any one value. */
  private static String shownOutput(String page) {
    String shown = Manual.blocks(page, "").getFirst().replaceAll("(?m)^(\\$ .*|\\.{3})\n", "");
    return Stream.of(shown.split("\\.{3} *", -1))
        .map(Pattern::quote)
        .collect(Collectors.joining("\\S+ *", "\\A", ""));
  }

  private CommandResult train(String out, String... arguments) throws IOException {
    var words = new ArrayList<>(List.of("run", "--strict", "--out", out));
    words.addAll(List.of(arguments));
    CommandResult result = weir.run(words.toArray(String[]::new));
    assertThat(result.exit()).as(result.err()).isZero();
    return result;
  }
}
