package dev.weir.tests.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.cli.CommandResult;
import dev.weir.tests.support.Manual;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The examples, and the code in the README and the manual, do what those say. */
@Timeout(300)
class DocumentedCodeTest {
  @TempDir Path folder;

  @Test
  @Tag("slow")
  void pipelineIsRightAndCleanWithNoWordFromTheJvm() throws IOException {
    CommandResult result =
        new Weir(folder)
            .run("run", "--strict", Weir.ROOT.resolve("examples/Pipeline.java").toString());

    assertThat(result.out()).isEqualTo("blurred 64 images; 0 pixels are wrong\n");
    assertThat(result.err().lines())
        .allMatch(line -> line.startsWith("weir: "))
        .anyMatch(line -> line.contains("no findings"));
    assertThat(result.exit()).isZero();
  }

  @Test
  void missingWaitGivesTheFindingThatTheReadmePicturesAndSoDoesItsStoredRun() throws IOException {
    String shown =
        """
        error[race]: `blur` reads inputs[0, 262144) while `upload` may still be writing it
          read   on stream compute   MissingWait.java:98   compute.launch(BLUR, Grid.of(SIDE, SIDE), in, out, SIDE);
                   called from       MissingWait.java:69   int wrong = countWrong(images, blurAll(images));
          write  on stream upload    MissingWait.java:96   upload.copy(sharp.slice((long) image * PIXELS, PIXELS), in);
                   called from       MissingWait.java:69   int wrong = countWrong(images, blurAll(images));
          inputs (512 KiB) was allocated at MissingWait.java:81
          fix: before MissingWait.java:98, make compute wait for upload: compute.waitFor(upload.record())
          seen 64 times
        """;
    var weir = new Weir(folder);

    CommandResult run =
        weir.run("run", "--out", "out", Weir.ROOT.resolve("examples/MissingWait.java").toString());
    CommandResult check = weir.run("check", "out");

    assertThat(run.err()).contains(shown, "1 error, 0 warnings");
    assertThat(check.out()).startsWith(shown);
    assertThat(List.of(run.exit(), check.exit())).containsOnly(1);
    assertThat(weir.run("check", "--format", "json", "out").out())
        .isEqualTo(Files.readString(folder.resolve("out/findings.json")));
  }

  @Test
  @Tag("slow")
  void modelsIsRightAndCleanAndLeavesNothing() throws IOException {
    CommandResult result =
        new Weir(folder)
            .run("run", "--strict", Weir.ROOT.resolve("examples/Models.java").toString());

    assertThat(result.out())
        .isEqualTo(
            "served 480 requests on 24 models; 0 answers are wrong; 0 bytes are still live\n");
    assertThat(result.err().lines()).allMatch(line -> line.startsWith("weir: "));
    assertThat(result.exit()).isZero();
  }

  @Test
  @Tag("slow")
  void earlyFreeIsReportedAndTheLineThatTheFindingAsksForFixesIt() throws IOException {
    String program = Weir.read(Weir.ROOT.resolve("examples/EarlyFree.java"));
    CommandResult broken = run("EarlyFree.java", program);

    assertThat(broken.err())
        .contains("error[early-free]", "upload.free(batch);", "waits: batch.recordStream(compute)");
    assertThat(broken.exit()).isOne();
    assertThat(run("EarlyFree.java", program.replace("// Missing here: ", "")))
        .extracting(CommandResult::exit, CommandResult::out)
        .containsExactly(0, "summed 32 batches; 0 sums are wrong\n");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "runtime/overview | main;",
        "runtime/models | [net] 12;unloaded;0;",
        "runtime/data | {weight=float16 [2, 2]};",
        "runtime/memory | 7;",
        "runtime/dumps | 4;",
        "guides/multi-rank | [rank 0 has 10];",
        "runtime/graphs | [0, -1];[1, -1];"
      })
  @Tag("slow")
  void theManualsProgramsRunClean(String page, String lines) throws IOException {
    String program =
        Manual.blocks("docs/" + page + ".md", "java").stream()
            .filter(block -> block.contains("void main("))
            .findFirst()
            .orElseThrow();

    assertThat(run("Program.java", program))
        .extracting(CommandResult::exit, CommandResult::out)
        .containsExactly(0, lines.replace(';', '\n'));
  }

  @Test
  @Tag("slow")
  void theManualsAssertionHolds() throws IOException {
    assertThat(
            run("Check.java", Manual.blocks("docs/guides/comparing-runs.md", "java").getFirst())
                .out())
        .isEqualTo("different\n");
  }

  @Test
  void theFormatsFirstTraceRacesOnTheLineThatItSays() throws IOException {
    var weir = new Weir(folder);
    weir.input = Manual.blocks("docs/reference/formats/trace.md", "json").getFirst();

    assertThat(weir.run("check", "--format", "json", "-").out())
        .contains("\"kind\":\"race\"", "\"line\":3,", "\"other_line\":2,");
  }

  private CommandResult run(String file, String source) throws IOException {
    Files.writeString(folder.resolve(file), source);
    return new Weir(folder).run("run", "--strict", file);
  }
}
