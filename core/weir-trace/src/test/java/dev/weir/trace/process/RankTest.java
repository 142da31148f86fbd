package dev.weir.trace.process;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.Map;
import org.junit.jupiter.api.Test;

class RankTest {
  @Test
  void theInnermostLauncherThatGivesANumberWins() {
    assertThat(Rank.of(Map.of())).isZero();
    assertThat(Rank.of(Map.of("SLURM_PROCID", "1", "RANK", "9"))).isEqualTo(9);
    assertThat(Rank.of(Map.of("PMI_RANK", "3", "RANK", "first"))).isEqualTo(3);
  }
}
