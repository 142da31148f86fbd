package dev.weir.base.file;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Path;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RunLayoutTest {
  @ParameterizedTest
  @ValueSource(ints = {0, 10, 999_999_999})
  void aRanksFolderNamesItsRank(int rank) {
    Path folder = RunLayout.rankFolder(Path.of("out"), rank);

    assertThat(folder).isEqualTo(Path.of("out/rank" + rank));
    assertThat(RunLayout.rankOf(folder)).hasValue(rank);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"/", "rank", "rank-1", "rank1x", "Rank1", "rank1/dumps", "rank9999999999"})
  void noOtherFolderHasARank(String folder) {
    assertThat(RunLayout.rankOf(Path.of(folder))).isEmpty();
  }
}
