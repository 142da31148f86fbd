package dev.weir.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.SampleTraces;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CheckTest {
  @TempDir Path folder;

  @BeforeEach
  void writeFiles() throws IOException {
    Files.writeString(folder.resolve("clean"), "{\"op\":\"device_sync\"}\n");
    Files.writeString(
        folder.resolve("warning"), "{\"op\":\"event_wait\",\"event\":1,\"stream\":1}\n");
    Files.writeString(folder.resolve("error"), "{\"op\":\"free\",\"buffer\":\"x\"}\n");
    Files.writeString(folder.resolve("broken"), "{\"op\":\"exit\"}\n{\"op\":\"\\u001b[2J\"}\n");
    Files.writeString(folder.resolve("error-then-broken"), "{\"op\":\"free\",\"buffer\":1}\n]\n");
    Files.writeString(
        folder.resolve("killed"), SampleTraces.header("weir-torch") + SampleTraces.SYNC);
    Files.writeString(folder.resolve("empty"), "");
    Files.writeString(folder.resolve("rules"), "name=x\n");
    Files.createDirectory(folder.resolve("bare"));
    Path deep = Files.createDirectories(folder.resolve("tree/a/b"));
    Files.copy(folder.resolve("clean"), folder.resolve("tree/top.jsonl"));
    Files.copy(folder.resolve("error"), deep.resolve("deep.jsonl"));
    Path underRank = Files.createDirectories(folder.resolve("ranks/rank0/older"));
    Files.copy(folder.resolve("clean"), folder.resolve("ranks/rank0/top.jsonl"));
    Files.copy(folder.resolve("error"), underRank.resolve("deep.jsonl"));
    Path packed = Files.createDirectory(folder.resolve("packed"));
    Files.copy(folder.resolve("clean"), packed.resolve("a.jsonl"));
    Files.copy(folder.resolve("error"), packed.resolve("b.jsonl.zst"));
    Files.createSymbolicLink(deep.resolve("loop"), folder.resolve("tree"));
    Files.writeString(
        Files.createDirectory(folder.resolve("future")).resolve("run.json"),
        "{\"started\":7,\"version\":2}");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      /clean                   | 0 | weir: no findings in 1 event
      /warning                 | 0 | warning[unrecorded-wait]
      --strict /warning        | 1 | warning[unrecorded-wait]
      /clean /error            | 1 | 1 error, 0 warnings in 2 events from 2 traces
      /tree                    | 1 | 1 error, 0 warnings in 2 events from 2 traces
      /error --format json     | 1 | "kind":"invalid-handle"
      --suppress /rules /error | 0 | 1 suppressed
      /broken /error           | 2 | error[invalid-handle]
      /error-then-broken       | 2 | 1 error, 0 warnings in 1 event; 1 trace not wholly checked
      --strict /killed         | 1 | stops before its process
      /ranks                   | 1 | 1 error, 0 warnings in 2 events from 2 traces
      --strict /packed         | 1 | b.jsonl.zst is not checked
      """)
  void theExitCodeFollowsTheWorstOutcomeWithOrWithoutTheArgumentParser(
      String arguments, int exit, String output) {
    CommandResult result = check(arguments, false);

    assertThat(result.exit()).isEqualTo(exit);
    assertThat(result.out()).contains(output);
    assertThat(check("--color auto " + arguments, false)).isEqualTo(result);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
      /broken                  | broken: line 2: field `op` has the unknown value "\\u001b[2J"
      /empty                   | empty: holds no event
      -                        | -: holds no event
      /absent                  | absent: no such file or directory
      /bare                    | bare: holds no trace
      /future                  | run.json: field `version` is 2
      --suppress /clean /clean | clean: line 1:
      --format xml /clean      | --format
      --strict                 | Missing required parameter
      """)
  void badInputIsExit2AndOneMessage(String arguments, String message) {
    CommandResult result = check(arguments, false);

    assertThat(result.exit()).isEqualTo(2);
    assertThat(result.out()).isEmpty();
    assertThat(result.err()).startsWith("weir: ").contains(message).hasLineCount(1);
  }

  @Test
  void colourIsForATerminalUnlessItIsAskedFor() {
    assertThat(check("/error", true).out()).contains("\033[");
    assertThat(check("--color always /error", false).out()).contains("\033[");
    assertThat(check("/error", false).out() + check("--color never /error", true).out())
        .doesNotContain("\033");
  }

  private CommandResult check(String arguments, boolean terminal) {
    return InProcessWeir.run(folder, "check " + arguments, terminal);
  }
}
