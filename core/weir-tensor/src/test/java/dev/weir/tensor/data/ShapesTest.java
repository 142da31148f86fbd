package dev.weir.tensor.data;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Collections;
import java.util.List;
import org.junit.jupiter.api.Test;

class ShapesTest {
  private static final List<Long> SHAPE = List.of(2L, 3L, 4L);

  @Test
  void lengthsStridesAndIndicesFollowNumpy() {
    assertThat(Shapes.length(SHAPE)).isEqualTo(24);
    assertThat(Shapes.length(List.of())).isOne();
    assertThat(Shapes.length(List.of(5L, 0L))).isZero();
    assertThat(Shapes.strides(SHAPE, false)).containsExactly(12L, 4L, 1L);
    assertThat(Shapes.strides(SHAPE, true)).containsExactly(1L, 2L, 6L);
    assertThat(Shapes.index(SHAPE, 18)).containsExactly(1L, 1L, 2L);
  }

  @Test
  void impossibleShapesAreRejected() {
    for (List<Long> shape :
        List.of(List.of(-1L), List.of(1L << 32, 1L << 32), List.of(0L, 1L << 60))) {
      assertThatThrownBy(() -> Shapes.length(shape)).hasMessageContaining("no tensor can have");
    }
    assertThatThrownBy(() -> Shapes.length(Collections.nCopies(65, 1L)))
        .hasMessageContaining("65 axes");
  }
}
