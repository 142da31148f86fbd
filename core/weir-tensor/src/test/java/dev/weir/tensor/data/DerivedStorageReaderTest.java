package dev.weir.tensor.data;

import static dev.weir.tensor.data.TestTensors.counting;
import static dev.weir.tensor.data.TestTensors.floats;
import static dev.weir.tensor.data.TestTensors.longs;
import static org.assertj.core.api.Assertions.assertThat;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.Test;

class DerivedStorageReaderTest {
  @Test
  void concatenationInterleavesUnevenPartsAlongItsAxis() {
    StoredTensor square = floats(List.of(2L, 2L), 1, 2, 3, 4);
    StoredTensor down =
        new ConcatenatedStorage(List.of(square, floats(List.of(1L, 2L), 5, 6)), 0).tensor();
    StoredTensor across =
        new ConcatenatedStorage(
                List.of(square, floats(List.of(2L, 0L)), floats(List.of(2L, 1L), 5, 6)), 1)
            .tensor();

    assertThat(down.shape()).containsExactly(3L, 2L);
    assertThat(down.toDoubleArray()).containsExactly(1, 2, 3, 4, 5, 6);
    assertThat(across.shape()).containsExactly(2L, 3L);
    assertThat(across.toDoubleArray()).containsExactly(1, 2, 5, 3, 4, 6);
  }

  @Test
  void aLongConcatenationCanBeReadFromTheMiddleAndInAnyOrder() throws IOException {
    StoredTensor part = StoredTensor.packed(DataType.INT32, List.of(3000L), counting(3000));
    StoredTensor both = new ConcatenatedStorage(List.of(part, part), 0).tensor();

    assertThat(both.at(5500).real()).isEqualTo(2500);
    assertThat(both.rows(new int[] {5999, 1, 3002}).toLongArray()).containsExactly(2999, 1, 2);
  }

  @Test
  void aSumIsRoundedOnceAndIsExactForIntegers() throws IOException {
    List<Long> one = List.of(1L);

    assertThat(
            new SumStorage(List.of(floats(one, 0x1p24f), floats(one, 1), floats(one, 1)))
                .tensor()
                .toDoubleArray())
        .containsExactly(0x1p24 + 2);
    assertThat(new SumStorage(List.of(longs(1L << 60, -5), longs(1, 2))).tensor().toLongArray())
        .containsExactly((1L << 60) + 1, -3);
  }
}
