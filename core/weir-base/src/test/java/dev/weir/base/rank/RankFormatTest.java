package dev.weir.base.rank;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class RankFormatTest {
  @Test
  void threeOrMoreConsecutiveRanksBecomeARange() {
    assertThat(RankFormat.format(List.of(0, 1))).isEqualTo("ranks 0, 1");
    assertThat(RankFormat.format(List.of(0, 1, 2))).isEqualTo("ranks 0-2");
    assertThat(RankFormat.format(List.of(0, 1, 3, 4, 5, 9))).isEqualTo("ranks 0, 1, 3-5, 9");
    assertThat(RankFormat.format(List.of(1000, 1001, 1002))).isEqualTo("ranks 1000-1002");
  }

  @Test
  void aBriefListCountsTheRanksAfterItsFirstFewRuns() {
    assertThat(RankFormat.brief(List.of(0, 1, 2, 4, 6))).isEqualTo("ranks 0-2, 4, 6");
    assertThat(RankFormat.brief(List.of(0, 2, 4, 6, 7, 8, 10, 12, 14, 15, 16)))
        .isEqualTo("ranks 0, 2, 4, 6-8 and 5 more");
  }

  @Test
  void orderAndRepeatsDoNotMatter() {
    assertThat(RankFormat.format(List.of(2, 2))).isEqualTo("rank 2");
    assertThat(RankFormat.format(List.of(10, 2, 10))).isEqualTo("ranks 2, 10");
  }
}
