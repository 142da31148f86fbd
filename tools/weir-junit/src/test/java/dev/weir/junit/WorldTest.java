package dev.weir.junit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.runtime.Device;
import dev.weir.runtime.World;
import dev.weir.runtime.WorldException;
import dev.weir.tensor.Mesh;
import java.time.Duration;
import java.util.List;

/** The runtime's own tests that need several ranks. */
class WorldTest {
  @WorkersTest(value = 3, mesh = "data=3,model=2")
  void everyRoundGivesEveryRanksValueInOrder(World world, Mesh mesh, Device device) {
    for (int round = 0; round < 200; round++) {
      assertThat(world.allGather(round + "é" + world.rank()))
          .containsExactly(round + "é0", round + "é1", round + "é2");
      world.barrier();
    }
    assertThat(world.allGather(new float[world.rank()]))
        .extracting(each -> each.length)
        .containsExactly(0, 1, 2);
    assertThat(world.devicesOf(mesh)).isEqualTo(List.of(2 * world.rank(), 2 * world.rank() + 1));
    assertThat(device.name()).isEqualTo("cpu:0");
  }

  @WorkersTest(2)
  void aRankThatDoesNotComeIsNamedAtTheDeadlineAndTheFailureSticks(World world)
      throws InterruptedException {
    world.barrier();
    if (world.rank() == 1) {
      Thread.sleep(1500);
      return;
    }
    assertThatThrownBy(world.within(Duration.ofMillis(50))::barrier)
        .isInstanceOf(WorldException.class)
        .hasMessageContaining("failed on rank 0: rank 1 did not come to it within 0.05 s");
    assertThatThrownBy(world::barrier).hasMessageContaining("the ranks are out of step");
  }

  @WorkersTest(2)
  void nobodyWaitsForARankThatHasEnded(World world) {
    if (world.rank() == 0) {
      assertThatThrownBy(world::barrier).hasMessageContaining("rank 1 ended without coming to it");
    }
  }

  @WorkersTest(2)
  void ranksThatMakeDifferentCallsFail(World world) {
    assertThatThrownBy(
            () -> {
              if (world.rank() == 0) {
                world.barrier();
              } else {
                world.allGather("x");
              }
            })
        .hasMessageEndingWith(
            world.rank() == 0
                ? "rank 1 is in an all-gather of text instead"
                : "rank 0 is in a barrier instead");
  }
}
