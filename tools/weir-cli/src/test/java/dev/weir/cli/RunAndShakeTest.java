package dev.weir.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.SampleTraces;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** {@code weir run} and {@code weir shake}, where the {@code weir} script plays no part. */
@Timeout(120)
class RunAndShakeTest {
  @TempDir Path folder;

  @Test
  void aFailureOrATimeoutWithNoErrorIsExit3() throws IOException {
    new ScriptedProgram(folder).then("exit 7").write();

    assertThat(weir("run --strict --out /failed -- sh /program.sh"))
        .matches(result -> result.exit() == 3 && result.err().contains("exit code 7"));
    assertThat(weir("run --timeout 0.2 --out /late -- sleep 600"))
        .matches(result -> result.exit() == 3 && result.err().contains("timed out"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --out /taken -- touch /ran                      | holds another run
          --out /out -- no-such-command                   | no-such-command: cannot be run (No such file or directory)
          --out /out Absent.java                          | Absent.java: no such file
          --out /out --device tpu -- touch /ran           | no driver named tpu
          --out /out --suppress absent.txt -- touch /ran  | absent.txt: no such file
          --out /out --timeout -1 -- touch /ran           | not a positive number of seconds
          --out /out --stirct -- touch /ran               | Unknown option
          --out /out --virtual-gpus 0 -- touch /ran       | --virtual-gpus must be from 1 to 16, and is 0
          --out /out --virtual-gpus 17 -- touch /ran      | --virtual-gpus must be from 1 to 16, and is 17
          --out /out --virtual-gpus 1 -- touch /ran       | --virtual-gpus needs a library that is not built
          --out /out --virtual-gpu-memory 1G -- true      | --virtual-gpu-memory needs --virtual-gpus
          --virtual-gpus 1 --virtual-gpu-memory 2T true   | must be at most 1T
          --virtual-gpus 1 --device cuda -- touch /ran    | cannot be given with --device cuda
          """)
  void badUsageIsOneLineAndStartsNothing(String arguments, String message) throws IOException {
    assertThat(weir("run --out /taken -- true").exit()).isZero();
    String first = Files.readString(folder.resolve("taken/run.json"));

    CommandResult result = weir("run " + arguments);

    assertThat(result.err()).contains(message).hasLineCount(1);
    assertThat(result.out()).isEmpty();
    assertThat(result.exit()).isEqualTo(2);
    assertThat(folder.resolve("taken/run.json")).hasContent(first);
    assertThat(folder.toFile().list()).containsExactly("taken");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --out /out -- true                  | 2 | nothing can be shaken
          --out /out -- ls absent             | 3 | absent
          --out /out --timeout=0.2 -- sleep 9 | 3 | timed out
          --out /out --runs=0 -- true         | 2 | --runs must be
          --out /out --ignore=( -- true       | 2 | --ignore (: Unclosed group
          --out /out --seed=0 -- true         | 2 | --seed must be
          --out /out --confirm=-1 -- true     | 2 | --confirm must be
          --out /out -- true                  | 2 | add --virtual-gpus N
          --virtual-gpus=1 --no-torch-trace --dump=1 true | 2 | leave out --no-torch-trace
          --out / -- true                     | 2 | holds other files
          """)
  void whatCannotBeShakenIsNeverCalledStable(String arguments, int exit, String message)
      throws IOException {
    Files.createFile(folder.resolve("other"));

    CommandResult result = weir("shake " + arguments);

    assertThat(result.err()).contains(message);
    assertThat(result.out()).isEmpty();
    assertThat(result.exit()).isEqualTo(exit);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          -- true                                | true
          P.java --strict -- -n 3                | true
          --strict --out a -n 2 -- -- x --out b  | true
          --out=a=b check --help                 | true
          -n +02 -- -x @file ${HOME}             | true
          --out run shake                        | true
          --                                     | false
          --out a                                | false
          --out -- true                          | false
          --out= true                            | false
          --out a --out b true                   | false
          --strict --strict true                 | false
          -n two true                            | false
          -n 1 -n 2 true                         | false
          --timeout 1 true                       | false
          --help                                 | false
          """)
  void plainArgumentsMeanTheSameWithoutPicocli(String line, boolean plain) {
    String[] arguments = ("run " + line).split(" ", -1);

    RunCommand quick = RunCommand.parseWithoutPicocli(arguments, Console.standard());

    assertThat(quick != null).isEqualTo(plain);
    if (quick != null) {
      var parsed = Main.parser(Console.standard(), "run").parseArgs(arguments).subcommand();
      assertThat(quick.flags)
          .usingRecursiveComparison()
          .isEqualTo(((RunCommand) parsed.commandSpec().userObject()).flags);
    }
  }

  @ParameterizedTest
  @CsvSource({"clean, 1G, The first 120 of 200", "clean, 2K, stored only up to", "race, 1G, blur"})
  void theRunsPageHasTheTimelineOfItsStoredTrace(String kind, String limit, String shown)
      throws IOException {
    String step =
        """
        {"op":"alloc","buffer":"x","bytes":64,"site":"a.py:1"}
        {"op":"label","buffer":"x","name":"weight"}
        {"op":"launch","stream":"a","writes":[{"buffer":"x"}],"signals":"e"}
        {"op":"event_sync","event":"e"}

        {"op":"free","buffer":"x"}
        """;
    new ScriptedProgram(folder)
        .send(kind.equals("race") ? SampleTraces.RACE : step.repeat(50))
        .write();

    weir("run --trace-limit " + limit + " --out /run -- sh /program.sh");
    weir("report --out /again.html /run");

    assertThat(timelineOf("run/report.html")).contains(shown).isEqualTo(timelineOf("again.html"));
  }

  private String timelineOf(String page) throws IOException {
    String html = Files.readString(folder.resolve(page));
    return html.substring(html.indexOf("Streams and memory"));
  }

  private CommandResult weir(String arguments) {
    return InProcessWeir.run(folder, arguments, false);
  }
}
