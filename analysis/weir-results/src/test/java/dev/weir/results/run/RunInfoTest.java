package dev.weir.results.run;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.results.check.CheckResults;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RunInfoTest {
  private static final Instant STARTED = Instant.parse("2026-01-31T09:30:00Z");

  @TempDir Path run;

  @Test
  void aFinishedRunHasTheDocumentedFieldsAndReadsBack() throws IOException {
    var info =
        new RunInfo(
            STARTED, List.of("sh", "a b"), List.of(Path.of("/src")), "running", 0, 2, "j", 4);
    RunDirectory directory = RunDirectory.create(run, info);
    assertThat(RunInfo.read(run)).contains(info);

    var ranks = new ExitStatus.RankStates(1, List.of(), List.of(), List.of());
    directory.finish(
        new ExitStatus(ExitStatus.Reason.TIMED_OUT, 143, ranks),
        CheckResults.ofWarnings(List.of()));

    assertThat(Files.readString(run.resolve("run.json")).replace('"', '\''))
        .isEqualTo(
            "{'version':1,'started':'2026-01-31T09:30:00Z','command':['sh','a b'],'sources':['/src'],'ranks':2,'job':'j','virtual_gpus':4,'status':'timed-out','exit_code':143,'failed_rank':1}\n");
    assertThat(RunInfo.read(run))
        .contains(
            new RunInfo(STARTED, info.command(), info.sources(), "timed-out", 143, 2, "j", 4));
  }

  @Test
  void aCommandThatIsNotAsciiReadsBack() throws IOException {
    RunInfo info = RunInfo.starting(List.of("Jos\u00e9", "\ud83d\ude00\n"), List.of(), 0, null, 0);
    RunDirectory.create(run, info);

    assertThat(RunInfo.read(run)).contains(info);
  }

  @Test
  void onlyTheVersionIsRequiredAndUnknownFieldsAreIgnored() throws IOException {
    assertThat(RunInfo.read(run)).isEmpty();
    Files.writeString(run.resolve("run.json"), "{\"later\":[{}],\"version\":1}");

    assertThat(RunInfo.read(run))
        .contains(new RunInfo(Instant.MAX, List.of(), List.of(), "unknown", 0, 0, null, 0));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          {"started":7,"version":2}    | field `version` is 2, but this Weir reads runs of version 1
          {}                           | field `version` is missing
          {"version":1,"started":"x"}  | field `started` must be a UTC time
          {"version":1,"command":"sh"} | field `command` must be a list
          {"version":                  | is not valid JSON
          """)
  void aMalformedFileIsRefusedWithItsNameAndTheCause(String json, String cause) throws IOException {
    Path file = Files.writeString(run.resolve("run.json"), json);

    assertThatThrownBy(() -> RunInfo.read(run))
        .isInstanceOf(IOException.class)
        .hasMessageStartingWith(file + ": " + cause);
  }
}
