package dev.weir.tests.run;

import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.cli.CommandResult;
import dev.weir.tests.support.Weir;
import java.io.IOException;
import java.nio.file.Path;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Tag("slow")
@Timeout(300)
class WorldFindingsTest {
  @TempDir Path folder;

  @Test
  void differentCallsAreAMismatchWithBothLinesBesideWorldsOwnException() throws IOException {
    CommandResult result = run("differs");

    assertThat(result.err())
        .contains("error[collective-mismatch]", "The odd call.", "The others' call.", "instead");
    assertThat(result.exit()).isEqualTo(1);
  }

  @Test
  void aRankThatEndsWithoutTheCallIsADeadlock() throws IOException {
    assertThat(run("skips").err()).contains("error[deadlock]", "The call that rank 1 skips.");
  }

  @Test
  void soIsOneThatMakesNoCallAtAll() throws IOException {
    assertThat(run("absent").err()).contains("error[deadlock]", "allGather(new float");
  }

  @Test
  void aRankThatThrowsIsAFailureAndNotAFinding() throws IOException {
    CommandResult result = run("throws");

    assertThat(result.err()).contains("out of cheese").doesNotContain("error[");
    assertThat(result.exit()).isEqualTo(3);
  }

  @Test
  void aProgramMayGiveUpAtItsOwnDeadlineAndRanksMayGatherDifferentAmounts() throws IOException {
    CommandResult result = run("gives-up");

    assertThat(result.out()).contains("carried on");
    assertThat(result.err()).contains("no findings");
    assertThat(result.exit()).isZero();
  }

  private CommandResult run(String behaviour) throws IOException {
    var weir = new Weir(folder);
    weir.environment.put(
        "CLASSPATH",
        WorldProgram.class.getProtectionDomain().getCodeSource().getLocation().getPath());
    String sources = Weir.ROOT.resolve("tests/src/test/java").toString();
    String command = "exec \"$WEIR_JAVA\" " + WorldProgram.class.getName() + " " + behaviour;
    return weir.run("run", "-n", "2", "--source", sources, "--", "sh", "-c", command);
  }
}
