package dev.weir.cli;

import static dev.weir.base.testing.SampleTraces.RACE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code weir report}, where no browser is needed. */
class ReportCommandTest {

  @TempDir Path folder;

  @BeforeEach
  void writeTrace() throws IOException {
    Files.writeString(folder.resolve("t.jsonl"), RACE);
  }

  @Test
  void checkAndReportWriteTheSameSarif() {
    CommandResult result = InProcessWeir.run(folder, "check --format sarif /t.jsonl", false);

    assertThat(result.out()).contains("\"ruleId\":\"race\"");
    assertThat(InProcessWeir.run(folder, "report --as sarif --out - /t.jsonl", false))
        .isEqualTo(result);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --out /t.jsonl /t.jsonl                    | is what the report is made from
          --out /no/page.html /t.jsonl               | its folder does not exist
          --out / /t.jsonl                           | is not a regular file
          --out /page.html /absent                   | no such file
          --out /page.html -                         | needs a file
          --out /page.sarif /t.jsonl /t.jsonl        | only the HTML report
          """)
  void badUsageOverwritesNothing(String arguments, String message) {
    CommandResult result = InProcessWeir.run(folder, "report " + arguments, false);

    assertThat(result.err()).contains(message).hasLineCount(1);
    assertThat(result.exit()).isEqualTo(2);
    assertThat(folder.toFile().list()).containsExactly("t.jsonl");
    assertThat(folder.resolve("t.jsonl")).hasContent(RACE);
  }

  @Test
  void aRunsPageDrawsItsDumpAndMarksItsFirstNan() throws IOException {
    Path run = folder.resolve("run");
    try (Dump dump = Dump.open(run, DumpOptions.steps("1-4").rank(0, 1))) {
      for (int step = 1; step <= 4; step++) {
        dump.add("<hidden>", Tensor.of(new float[] {1, step < 3 ? 0 : Float.NaN}));
        dump.add("loss", Tensor.of(new float[] {step < 4 ? 1f / step : Float.NaN}));
        dump.endStep();
      }
    }
    Files.copy(folder.resolve("t.jsonl"), run.resolve("rank0/process-1.jsonl"));
    Files.writeString(
        run.resolve("run.json"), "{\"version\":1,\"status\":\"exited\",\"exit_code\":0}");

    assertThat(InProcessWeir.run(folder, "report --out - /run", false).out())
        .contains("The first dumped NaN is in <code>&lt;hidden&gt;</code> at step 3 on rank 0")
        .contains(
            "<h3>Loss</h3>", "step 2 on rank 0: 0.5<", "step 4 on rank 0: NaN<", ">first NaN<");
  }

  @Test
  void aMovedRunsPageKeepsItsSuppressionsAndItsFailure() throws IOException {
    Path run = Files.createDirectories(folder.resolve("run/rank0")).getParent();
    Files.copy(folder.resolve("t.jsonl"), run.resolve("rank0/process-1.jsonl"));
    Files.writeString(
        run.resolve("run.json"), "{\"version\":1,\"status\":\"exited\",\"exit_code\":9}");
    Files.writeString(
        run.resolve("findings.json"),
        "{\"traces\":[{\"file\":\"elsewhere/rank0/process-1.jsonl\",\"rank\":0,\"events\":6,\"findings\":[],\"suppressed\":1}]}");

    assertThat(InProcessWeir.run(folder, "report --out - /run", false).out())
        .contains("1 suppressed", "failed with exit code 9", "upload on stream copy")
        .doesNotContain("error[race]", "badge good");
    CommandResult sarif = InProcessWeir.run(folder, "report --as sarif --out - /run", false);
    assertThat(sarif.out()).contains("\"executionSuccessful\":false", "failed with exit code 9");
    assertThat(sarif.exit()).isEqualTo(3);

    Files.write(run.resolve("rank0/process-1.jsonl"), RACE.lines().limit(2).toList());
    assertThat(InProcessWeir.run(folder, "report --out - /run", false).out())
        .contains("stored only up to line 2 of 6")
        .doesNotContain("live at the end");
    assertThat(InProcessWeir.run(folder, "report --as perfetto --out - /run", false).err())
        .contains("stored only up to line 2");
  }

  @ParameterizedTest
  @ValueSource(strings = {"--suppress", "--source"})
  void anOptionAboutFindingsIsReadOnlyIfASideHasATrace(String option) throws IOException {
    try (Dump dump = Dump.open(folder.resolve("dumped"), DumpOptions.steps("1"))) {
      dump.add("x", Tensor.of(new float[1]));
    }
    String tensors = " /dumped/rank0/dump/step1/000000-x.safetensors";
    String report = "report --out - " + option + " /absent";

    assertThat(InProcessWeir.run(folder, report + tensors + tensors, false).exit()).isZero();
    for (String sides : List.of(" /t.jsonl", " /t.jsonl" + tensors, tensors + " /t.jsonl")) {
      CommandResult result = InProcessWeir.run(folder, report + sides, false);
      assertThat(result.err()).contains("absent: no such");
      assertThat(result.exit()).isEqualTo(2);
    }
  }

  @Test
  void twoSidesThatCouldNotBeComparedAreNeverClean() throws IOException {
    Files.writeString(folder.resolve("t.jsonl"), "{\"op\":\"device_sync\"}\n");
    try (Dump dump = Dump.open(folder.resolve("dumped"), DumpOptions.steps("1"))) {
      dump.add("x", Tensor.of(new float[1]));
    }

    assertThat(InProcessWeir.run(folder, "report --strict --out - /t.jsonl /t.jsonl", false).exit())
        .isOne();
    assertThat(InProcessWeir.run(folder, "report --out - /dumped /t.jsonl", false).exit())
        .isEqualTo(2);
  }
}
