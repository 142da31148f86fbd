package dev.weir.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Grid;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LaunchGeometryTest {
  private static final LaunchGeometry GEOMETRY =
      new LaunchGeometry(
          1_024, new int[] {1_024, 1_024, 64}, new int[] {Integer.MAX_VALUE, 65_535, 65_535}, 0);

  @ParameterizedTest
  @CsvSource({
    "1048576, 1, 1, 256, 1, 1",
    "1000, 1, 1, 250, 1, 1",
    "4000, 1, 1, 160, 1, 1",
    "1009, 1, 1, 1, 1, 1",
    "16, 1000, 1, 16, 10, 1",
    "4096, 262144, 1, 32, 8, 1",
    "1, 1, 1000000, 1, 1, 64",
    "1099511627776, 1, 1, 1024, 1, 1"
  })
  void aBlockIsLargeDividesTheGridAndKeepsToTheLimits(
      long x, long y, long z, int bx, int by, int bz) {
    assertThat(GEOMETRY.blockFor(Grid.of(x, y, z))).containsExactly(bx, by, bz);
  }

  @Test
  void anAxisThatNoBlockDividesIntoFewEnoughIsRefused() {
    assertThatThrownBy(() -> GEOMETRY.blockFor(Grid.of(1, 65_537)))
        .hasMessageContaining("axis 1 can have 65535 blocks, and needs 65537");
  }
}
