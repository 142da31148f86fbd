package dev.weir.cli;

import static org.assertj.core.api.Assertions.assertThat;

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

  private CommandResult weir(String arguments) {
    return InProcessWeir.run(folder, arguments, false);
  }
}
