package dev.weir.base.rank;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.File;
import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;

/** The PyTorch hook's tests read the same table. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RankRuleTest {
  private final Process onPipe;
  private final Process onTerminal;

  RankRuleTest() throws IOException {
    onPipe = new ProcessBuilder("sleep", "600").start();
    onTerminal = new ProcessBuilder("sleep", "600").redirectInput(new File("/dev/ptmx")).start();
  }

  @AfterAll
  void endTheTasks() {
    onPipe.destroy();
    onTerminal.destroy();
  }

  @ParameterizedTest
  @CsvFileSource(resources = "ranks.txt", delimiter = '|')
  void theEnvironmentGivesTheRankTheCountAndTheLocalRank(String expected, String variables) {
    Map<String, String> environment =
        Arrays.stream(
                variables
                    .replace("ON_PIPE", String.valueOf(onPipe.pid()))
                    .replace("ON_TERMINAL", String.valueOf(onTerminal.pid()))
                    .split(" "))
            .map(each -> each.split("=", 2))
            .collect(Collectors.toMap(each -> each[0], each -> each[1]));
    assertThat(describeRank(environment)).isEqualTo(expected);

    environment.keySet().retainAll(LauncherEnvironment.variables());
    assertThat(describeRank(environment))
        .as("from the variables that it names")
        .isEqualTo(expected);
  }

  private static String describeRank(Map<String, String> environment) {
    return LauncherEnvironment.rank(environment)
        + " "
        + LauncherEnvironment.rankCount(environment)
        + " "
        + LauncherEnvironment.localRank(environment);
  }
}
