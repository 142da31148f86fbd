package dev.weir.cli;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.base.json.Json;
import dev.weir.dump.Dump;
import dev.weir.dump.DumpOptions;
import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code weir run} says of the dump that its program made. */
@Timeout(120)
class DumpSummaryTest {
  private static final DumpOptions STEPS = DumpOptions.steps("1,2").rank(0, 1);
  private static final Tensor MASK = Tensor.of(new float[] {0, Float.NEGATIVE_INFINITY});

  @TempDir Path folder;

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void theFirstNanIsNamedAndChangesNoExitCode(boolean statistics) throws IOException {
    try (Dump dump = Dump.open(folder.resolve("made"), statistics ? STEPS.statistics() : STEPS)) {
      dump.add("mask", MASK);
      dump.endStep();
      dump.add("y", Tensor.of(new float[] {1, Float.NaN, Float.NaN}));
      dump.add("z", Tensor.of(new double[] {Double.POSITIVE_INFINITY}));
    }
    String first = "2 tensors hold a NaN or an infinity; the first is `y`, with 2 NaNs, in step 2";

    CommandResult run = runProgramThatMadeTheDump();

    assertThat(run.exit()).as(run.err()).isZero();
    assertThat(run.err()).contains(first, "; the dump holds a NaN", "--check-numerics");
    Json stored = Json.read(folder.resolve("out/findings.json"));
    assertThat(stored.get("warnings").count()).isZero();
    assertThat(stored.get("dump_non_finite").get("name").string()).isEqualTo("y");
    assertThat(stored.get("dump_non_finite").get("site").strings()).isNotEmpty();
    assertThat(weir("check /out").out()).contains(first);
    assertThat(weir("show /out").out()).contains(first);
    assertThat(InProcessWeir.json(weir("show --format json /out").out()).get("non_finite").value())
        .isEqualTo(stored.get("dump_non_finite").value());
  }

  @Test
  void aMaskIsNoNewsButATensorThatIsDumpedAgainAndAgainIs() throws IOException {
    try (Dump dump = Dump.open(folder.resolve("made"), STEPS)) {
      for (int i = 0; i < 250; i++) {
        dump.add("mask", MASK);
      }
    }

    assertThat(runProgramThatMadeTheDump().err())
        .contains("`mask` was dumped 250 times in step 1", "--dump-exclude 'mask'")
        .doesNotContain("infinit");
    assertThat(Files.readString(folder.resolve("out/findings.json"))).doesNotContain("non_finite");
  }

  @Test
  void theNumericalOptionsReachTheProgram() throws IOException {
    new ScriptedProgram(folder).then("env > \"$WEIR_RUN_DIR/../environment\"").write();

    weir("run --out /out --dump-operators --check-numerics --check-precision -- sh /program.sh");

    assertThat(Files.readAllLines(folder.resolve("environment")))
        .contains(
            "WEIR_DUMP=1,2",
            "WEIR_DUMP_OPERATORS=1",
            "WEIR_CHECK_NUMERICS=1",
            "WEIR_CHECK_PRECISION=1");
  }

  private CommandResult runProgramThatMadeTheDump() throws IOException {
    new ScriptedProgram(folder)
        .then("cp -r '%s' \"$WEIR_RUN_DIR\"".formatted(folder.resolve("made/rank0")))
        .write();
    return weir("run --strict --no-torch-trace --dump 1,2 --out /out -- sh /program.sh");
  }

  private CommandResult weir(String arguments) {
    return InProcessWeir.run(folder, arguments, false);
  }
}
