package dev.weir.tests.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import dev.weir.base.testing.Prerequisites;
import dev.weir.base.testing.SampleTraces;
import dev.weir.cli.CommandResult;
import dev.weir.cli.InProcessWeir;
import dev.weir.cli.ScriptedProgram;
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
import org.junit.jupiter.params.provider.ValueSource;

/** A program under {@code weir run} finds what it would have found without it. */
@Timeout(300)
class UnchangedProgramTest {
  private static final String INSPECT =
      "sh -c 'ls /proc/$$/fd; ulimit -Sn; grep SigBlk /proc/self/status; echo \"$LC_ALL|$LANG|$root|$build|$name\"'";

  @TempDir Path folder;

  /**
   * Each runs twice in bash: with nothing in place of {@code $run}, and with {@code weir run --}.
   */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "$run cat <(echo substituted)",
        "$run sh -c 'echo written >&3' 3>file; cat file",
        "echo in | $run cat 9</dev/null",
        "ulimit -Sn 300; $run " + INSPECT,
        "ulimit -Sn 300; $run " + INSPECT + " 5</dev/null 200</dev/null",
        "export root=mine build=too name=also LANG=xx_YY.UTF-8; $run " + INSPECT,
        "V=$'\\xe9' $run sh -c 'printf %s \"$V\" \"$1\" \"$2\" | od -An -tx1' - $'\\xe9' $'\\xe8'",
        "echo 'echo no first line' >script; chmod +x script; $run ./script 3</dev/null"
      })
  void itPrintsTheSame(String script) throws IOException {
    CommandResult plain = bash("run=; " + script);

    assertThat(plain.out()).isNotEmpty();
    assertThat(bash("watch() { \"$0\" run -- \"$@\"; }; run=watch; " + script).out())
        .isEqualTo(plain.out());
  }

  @Test
  @Tag("slow")
  void withInheritedDescriptorsItStillFailsIsStoppedAndHasRanks() throws IOException {
    CommandResult result =
        bash(
            """
            exec 3>>file
            "$0" run -- sh -c 'exit 7'
            "$0" run -- sh -c 'kill -KILL $$'
            "$0" run -- absent-command
            "$0" run --timeout 0.2 -- sleep 600
            "$0" run -n 2 --no-slice -- sh -c 'echo $RANK >&3; echo out'
            sort file
            """);

    assertThat(result.err())
        .contains("exit code 7", "signal 9", "timed out")
        .contains("absent-command: cannot be run (No such file or directory)");
    assertThat(result.out()).contains("[rank 1] out\n").endsWith("0\n1\n");
  }

  @ParameterizedTest
  @CsvSource({
    "LANG=xx_YY.UTF-8, Jos\\xc3\\xa9",
    "LANG=C.UTF-8 LC_TIME=xx_YY, Jos\\xc3\\xa9",
    "LANG=C, Jos\\xe9"
  })
  void itsFolderIsFoundInAnyLocale(String locale, String name) throws IOException {
    new ScriptedProgram(folder).send(SampleTraces.race("x", "main.c:5")).write();

    CommandResult result =
        bash(
            """
            unset LC_ALL; export %s; mkdir home; cd home; mkdir $'%s'; cd *
            "$0" run -- sh ../../program.sh 2>/dev/null
            "$0" check weir-out; echo "folders: $(ls .. | wc -l)"
            cd ../..; rm -r home
            """
                .formatted(locale, name));

    assertThat(result.out()).contains("error[race]", "folders: 1");
  }

  @Test
  @Tag("slow")
  void aJavaSourceProgramReadsItsArgumentsWhereTheLocaleIsNotInstalled() throws IOException {
    Files.writeString(
        folder.resolve("Length.java"),
        "void main(String[] words) { IO.println(words[0].length()); }");

    assertThat(bash("unset LC_ALL; LANG=xx_YY.UTF-8 \"$0\" run Length.java $'\\xc3\\xa9'").out())
        .isEqualTo("1\n");
  }

  @ParameterizedTest
  @CsvSource({"mpich, -n 2", "openmpi, --allow-run-as-root --oversubscribe -n 2"})
  @Tag("slow")
  void anMpiProgramsRanksReachEachOtherAndEachHasItsFinding(String mpi, String options)
      throws IOException {
    String launcher = "/usr/bin/mpiexec." + mpi;
    String compiler = "/usr/bin/mpicc." + mpi;
    List.of(launcher, compiler, "/etc/OpenCL/vendors/pocl.icd").forEach(Prerequisites::requireFile);
    Path source = Weir.ROOT.resolve("tests/src/test/mpi/all_reduce.c");
    assertThat(bash(compiler + " -g -o program '" + source + "' -lOpenCL").exit()).isZero();

    CommandResult inside =
        bash("%s %s \"$0\" run --out inside -- ./program".formatted(launcher, options));
    CommandResult outside =
        bash("\"$0\" run --out outside -- %s %s ./program".formatted(launcher, options));

    for (CommandResult result : List.of(inside, outside)) {
      assertThat(result.out()).as(result.err()).contains("rank 0 of 2: 3", "rank 1 of 2: 3");
      assertThat(result.err()).containsOnlyOnce("error[race]").contains("on rank");
    }
    for (String run : List.of("inside", "outside")) {
      assertThat(Json.read(folder.resolve(run + "/findings.json")).get("traces").items())
          .extracting(trace -> trace.get("rank").count())
          .containsExactly(0L, 1L);
      assertThat(InProcessWeir.run(folder, "check /" + run, false).out())
          .contains("1 error, 0 warnings");
    }
  }

  /** Runs a script in which {@code $0} is the launcher. */
  private CommandResult bash(String script) throws IOException {
    return new Weir(folder).startUnder(List.of("bash", "-c", script)).finish();
  }
}
