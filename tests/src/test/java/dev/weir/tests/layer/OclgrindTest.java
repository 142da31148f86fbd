package dev.weir.tests.layer;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.testing.Prerequisites;
import dev.weir.cli.CommandResult;
import dev.weir.tests.support.Manual;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** {@code weir run --oclgrind}, end to end. */
@Timeout(300)
class OclgrindTest {
  private static final String STATEMENT = "x[get_global_id(0)] *= by;";

  @TempDir Path folder;

  private Weir weir;
  private String program;

  @BeforeEach
  void makeWeir() {
    weir = new Weir(folder);
    program = Manual.blocks("docs/runtime/drivers/opencl.md", "java").getFirst();
  }

  @Test
  void aCorrectProgramIsRightAndClean() throws IOException {
    assertThat(run(program))
        .extracting(CommandResult::exit, CommandResult::out)
        .containsExactly(0, "[3.0, 6.0]\n");
  }

  @Test
  void aReadPastASliceIsNamedByItsLineAlsoWhenALaterProcessIsCleanAndInTheStoredRun()
      throws IOException {
    Files.writeString(folder.resolve("Clean.java"), program);
    Files.writeString(
        folder.resolve("Scale.java"),
        program.replace(STATEMENT, "x[get_global_id(0)] =\\n x[get_global_id(0) + 1] * by;"));
    CommandResult result =
        oclgrind(
            "--out",
            "out",
            "--",
            "sh",
            "-c",
            "\"$WEIR_JAVA\" Scale.java && \"$WEIR_JAVA\" Clean.java");
    String shown = Manual.blocks("docs/guides/kernel-check.md", "").getLast().strip();

    assertThat(result.err()).contains(shown, "1 error");
    assertThat(result.exit()).isOne();
    assertThat(weir.run("check", "out").out()).contains(shown);
  }

  @Test
  void aWrongMarkAndARaceBetweenWorkItemsAreFindings() throws IOException {
    assertThat(run(program.replace(".updates(", ".reads(")).err())
        .contains("error[read-only-write]: Oclgrind", STATEMENT);

    weir.environment.put("OCLGRIND_DATA_RACES", "1");
    assertThat(run(program.replace(STATEMENT, "x[0] = get_global_id(0);")).err())
        .contains("error[kernel-fault]: Oclgrind: Write-write data race");
  }

  @Test
  void aCommandThatShowsNothingIsNotCalledClean() throws IOException {
    assertThat(oclgrind("--strict", "--", "true"))
        .satisfies(
            result -> {
              assertThat(result.err()).contains("no event arrived, so nothing was checked");
              assertThat(result.exit()).isOne();
            });
  }

  @Test
  void itsAbsenceAndASecondDeviceAreRejected() throws IOException {
    weir.environment.put("WEIR_OCLGRIND_LIBRARY", "absent.so");

    assertThat(weir.run("run", "--oclgrind", "--", "true").err())
        .contains("absent.so is not found; install the package oclgrind");
    assertThat(weir.run("run", "--oclgrind", "--device", "cpu", "--", "true").exit()).isEqualTo(2);
  }

  private CommandResult run(String source) throws IOException {
    Files.writeString(folder.resolve("Scale.java"), source);
    return oclgrind("--strict", "Scale.java");
  }

  private CommandResult oclgrind(String... arguments) throws IOException {
    CommandResult result =
        weir.run(
            Stream.concat(Stream.of("run", "--oclgrind"), Stream.of(arguments))
                .toArray(String[]::new));
    Prerequisites.require(!result.err().contains("is not found"), result.err());
    return result;
  }
}
