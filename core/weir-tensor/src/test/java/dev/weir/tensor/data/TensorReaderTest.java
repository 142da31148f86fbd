package dev.weir.tensor.data;

import static dev.weir.tensor.data.TestTensors.counting;
import static dev.weir.tensor.data.TestTensors.hex;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TensorReaderTest {
  @Test
  void aViewIsReadInRowMajorOrderWhateverItsStrides() throws IOException {
    assertThat(view(6, 0, List.of(2L, 3L), List.of(1L, 2L)).toLongArray())
        .as("transposed")
        .containsExactly(0, 2, 4, 1, 3, 5);
    assertThat(view(12, 5, List.of(2L, 2L), List.of(4L, 1L)).toLongArray())
        .as("sliced")
        .containsExactly(5, 6, 9, 10);
    assertThat(view(2, 0, List.of(2L, 3L), List.of(1L, 0L)).toLongArray())
        .as("broadcast")
        .containsExactly(0, 0, 0, 1, 1, 1);
  }

  @Test
  void anyRangeOfARandomViewMatchesIndexArithmetic() throws IOException {
    for (int seed = 0; seed < 50; seed++) {
      var random = new SplittableRandom(seed);
      List<Long> shape = random.longs(3, 1, 45).boxed().toList();
      List<Long> strides = random.longs(3, 0, 6).boxed().toList();
      StoredTensor tensor = view(1000, 7, shape, strides);
      long from = random.nextLong(tensor.length());
      long to = random.nextLong(from, tensor.length() + 1);
      long[] expected =
          LongStream.range(from, to)
              .map(
                  i ->
                      7
                          + i / shape.get(2) / shape.get(1) * strides.get(0)
                          + i / shape.get(2) % shape.get(1) * strides.get(1)
                          + i % shape.get(2) * strides.get(2))
              .toArray();

      LongStream.Builder read = LongStream.builder();
      try (var reader = new TensorReader(tensor, from, to)) {
        while (reader.advance()) {
          IntStream.range(0, reader.block.length).forEach(i -> read.add(reader.block.integer(i)));
        }
      }

      assertThat(read.build().toArray()).as("seed %s", seed).isEqualTo(expected);
    }
  }

  @Test
  void everyBlockButTheLastIsFull() throws IOException {
    var lengths = new ArrayList<Integer>();

    try (var reader = new TensorReader(view(3000, 0, List.of(3000L), List.of(1L)), 100, 2500)) {
      while (reader.advance()) {
        lengths.add(reader.block.length);
      }
    }

    assertThat(lengths).containsExactly(1024, 1024, 352);
  }

  @Test
  void selectedRowsComeInTheGivenOrder() throws IOException {
    int[] rows = {2, 0};

    assertThat(view(6, 0, List.of(3L, 2L), List.of(2L, 1L)).rows(rows).toLongArray())
        .containsExactly(4, 5, 0, 1);
    assertThat(view(3, 0, List.of(3L), List.of(1L)).rows(rows).toLongArray()).containsExactly(2, 0);
  }

  @ParameterizedTest
  @CsvSource({
    "INT16, 0102, true, false, false, 258",
    "COMPLEX64, 3f80000040000000, true, false, false, 1.0+2.0j",
    "INT16, 0001, false, true, false, -256",
    "FLOAT32, 0000803f, false, true, false, -1.0",
    "COMPLEX64, 0000803f00000040, false, false, true, 1.0-2.0j",
    "COMPLEX64, 0000803f00000040, false, true, true, -1.0+2.0j"
  })
  void byteOrderNegationAndConjugationAreApplied(
      DataType type,
      String bytes,
      boolean bigEndian,
      boolean negated,
      boolean conjugated,
      String value)
      throws IOException {
    ByteOrder order = bigEndian ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN;
    var layout = new StridedLayout(0, List.of(), order, negated, conjugated, null);

    assertThat(StoredTensor.of(type, List.of(), hex(bytes), layout).at(0).text(type))
        .isEqualTo(value);
  }

  @Test
  void aViewThatDoesNotFitItsStorageIsRejected() {
    assertThatThrownBy(() -> view(6, 1, List.of(2L, 3L), List.of(3L, 1L)))
        .hasMessageContaining("does not fit in its 24 bytes");
    assertThatThrownBy(() -> view(6, 5, List.of(2L), List.of(-1L)))
        .hasMessageContaining("does not fit");
    assertThatThrownBy(() -> view(6, 0, List.of(3L), List.of(Long.MAX_VALUE)))
        .hasMessageContaining("does not fit");
    assertThatThrownBy(() -> view(1, 0, List.of(1L << 31), List.of(0L)))
        .hasMessageContaining("is expanded from 1 elements");
  }

  private static StoredTensor view(int stored, long start, List<Long> shape, List<Long> strides) {
    return StoredTensor.of(
        DataType.INT32,
        shape,
        counting(stored),
        new StridedLayout(start, strides, ByteOrder.nativeOrder(), false, false, null));
  }
}
