package dev.weir.dump.format;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.tensor.Layout;
import dev.weir.tensor.Mesh;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class ShardTest {
  private static final Layout ROWS = Layout.replicated(Mesh.of("data", 4)).sharded(0, "data");
  private static final List<Long> SHAPE = List.of(3L);

  @Test
  void aRankWithOneDeviceNeedsNoSuffix() {
    Shard shard = Shard.of(ROWS, SHAPE, 2, 4, -1);

    assertThat(shard.device()).isEqualTo(2);
    assertThat(shard.suffix()).isEmpty();
    assertThat(shard.wholeName("x@2")).isEqualTo("x@2");
  }

  @Test
  void aRankWithSeveralDevicesNamesEachShardForItsDevice() {
    Shard shard = Shard.of(ROWS, SHAPE, 1, 2, 1);

    assertThat(shard.suffix()).isEqualTo("@3");
    assertThat(shard.wholeName("a@3.b@3#2")).isEqualTo("a@3.b#2");
    assertThat(IntStream.range(0, 4).map(shard::rankOf)).containsExactly(0, 0, 1, 1);
    assertThat(Shard.of(ROWS.on(2), SHAPE, 1, 2, 1).device()).isEqualTo(2);
  }

  @Test
  void anAmbiguousOrForeignDeviceAndAMissingAxisAreRejected() {
    assertThatThrownBy(() -> Shard.of(ROWS, SHAPE, 1, 2, -1)).hasMessageContaining("Layout.on");
    assertThatThrownBy(() -> Shard.of(ROWS.on(0), SHAPE, 1, 2, 0))
        .hasMessageContaining("holds the devices [2, 3]");
    assertThatThrownBy(() -> Shard.of(ROWS, List.of(), 0, 4, 0))
        .hasMessageContaining("lacks an axis");
  }
}
