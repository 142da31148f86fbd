package dev.weir.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LayoutTest {
  private static final Mesh MESH = Mesh.parse("data=3, model=2");

  @Test
  void theLastDimensionVariesFastestAndRanksHoldContiguousDevices() {
    assertThat(MESH).isEqualTo(Mesh.of("data", 3).and("model", 2)).hasToString("data=3,model=2");
    assertThat(IntStream.range(0, 6).map(device -> MESH.coordinate(device, "data")))
        .containsExactly(0, 0, 1, 1, 2, 2);
    assertThat(MESH.devicesOf(1, 2)).containsExactly(3, 4, 5);
  }

  @Test
  void anUnevenAxisHasItsLongerShardsFirst() {
    Layout layout = Layout.replicated(MESH).sharded(1, "data");

    assertThat(
            IntStream.of(0, 2, 5)
                .mapToObj(device -> layout.start(1, 8, device) + "+" + layout.length(1, 8, device)))
        .containsExactly("0+3", "3+3", "6+2");
    assertThat(layout.length(0, 8, 5)).isEqualTo(8);
  }

  @Test
  void invalidMeshesAndLayoutsAreRejected() {
    Layout layout = Layout.replicated(MESH).sharded(0, "data");

    assertThatThrownBy(() -> layout.partial("data")).hasMessageContaining("already used");
    assertThatThrownBy(() -> layout.sharded(0, "model"))
        .hasMessageContaining("axis 0 cannot be sharded");
    assertThatThrownBy(() -> layout.sharded(1, "pipe")).hasMessageContaining("no dimension `pipe`");
    assertThatThrownBy(() -> MESH.devicesOf(0, 4)).hasMessageContaining("divided evenly");
    assertThatThrownBy(() -> Mesh.parse("a=2,a=2")).hasMessageContaining("must be new");
    assertThatThrownBy(() -> Mesh.parse("a=0")).hasMessageContaining("cannot have the size 0");
  }

  @Test
  void layoutsAreEqualWhicheverDeviceTheyAreOn() {
    Layout layout = Layout.replicated(MESH).sharded(1, "data").partial("model");

    assertThat(layout.on(5))
        .isEqualTo(layout)
        .hasSameHashCodeAs(layout)
        .isNotEqualTo(Layout.replicated(MESH).sharded(1, "data"));
    assertThat(layout.on(5).device()).hasValue(5);
    assertThat(layout).hasToString("mesh data=3,model=2 sharded {1=data} partial [model]");
    assertThatThrownBy(() -> layout.on(6)).hasMessageContaining("has no device 6");
  }
}
