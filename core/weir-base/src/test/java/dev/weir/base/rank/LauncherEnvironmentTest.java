package dev.weir.base.rank;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;

class LauncherEnvironmentTest {
  @Test
  void theInnermostLauncherThatGivesANumberWins() {
    assertThat(LauncherEnvironment.rank(Map.of())).isZero();
    assertThat(LauncherEnvironment.rank(Map.of("SLURM_PROCID", "1", "RANK", "9"))).isEqualTo(9);
    assertThat(LauncherEnvironment.rank(Map.of("PMI_RANK", "3", "RANK", "first"))).isEqualTo(3);
  }
}
