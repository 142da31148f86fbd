package dev.weir.tensor.data;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.tensor.DataType;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

class ChunkedStorageTest {
  private record Part(Box box, StoredTensor values) implements ChunkedStorage.Chunk {}

  @Test
  void anyDivisionReadsAsTheWhole() throws IOException {
    for (int seed = 0; seed < 60; seed++) {
      var random = new Random(seed);
      // The last few are large enough for windows, and for more than one staging buffer.
      List<Long> shape =
          seed < 54
              ? random.longs(1 + seed % 3, 1, 9).boxed().toList()
              : List.of(3L, 70L, random.nextLong(500, 700));
      int[] counting = IntStream.range(0, (int) Shapes.length(shape)).toArray();
      var whole = StoredTensor.inMemory(DataType.INT32, shape, MemorySegment.ofArray(counting));
      var parts = new ArrayList<Part>();
      divide(whole, Collections.nCopies(shape.size(), 0L), seed % 6, random, parts);
      Collections.shuffle(parts, random);

      Box.requireTiling(shape, parts.stream().map(Part::box).toList());
      StoredTensor joined = ChunkedStorage.tensor(DataType.INT32, shape, parts);

      long index = random.nextLong(counting.length);
      assertThat(joined.at(index)).as("seed %s", seed).isEqualTo(whole.at(index));
      assertThat(joined.toLongArray()).as("seed %s", seed).isEqualTo(whole.toLongArray());
      assertThat(joined.transposed().toLongArray()).isEqualTo(whole.transposed().toLongArray());
    }
  }

  @Test
  void chunksThatNoCutSeparatesStillTile() {
    var pinwheel =
        new ArrayList<>(
            List.of(box(0, 0, 1, 2), box(0, 2, 2, 1), box(2, 1, 1, 2), box(1, 0, 2, 1)));

    assertNoTiling(pinwheel, "none of its chunks holds the element [1, 1]");
    pinwheel.add(box(1, 1, 1, 1));
    Box.requireTiling(List.of(3L, 3L), pinwheel);
  }

  @Test
  void anOverlapDoesNotMakeUpForAGap() {
    assertNoTiling(
        List.of(box(0, 0, 2, 3), box(1, 0, 1, 3)), "several of its chunks hold the element [1, 0]");
    assertNoTiling(List.of(), "none of its chunks holds the element [0, 0]");
    assertNoTiling(List.of(box(0, 1, 3, 3)), "its chunk [0:3, 1:4] lies outside its shape [3, 3]");
  }

  @Test
  void thousandsOfColumnsAreJoined() throws IOException {
    int columns = 5000;
    List<Part> parts =
        IntStream.range(0, columns)
            .mapToObj(
                column ->
                    new Part(
                        box(0, column, 2, 1),
                        StoredTensor.inMemory(
                            DataType.INT32,
                            List.of(2L, 1L),
                            MemorySegment.ofArray(new int[] {column, columns + column}))))
            .toList();

    assertThat(ChunkedStorage.tensor(DataType.INT32, List.of(2L, 5000L), parts).toLongArray())
        .isEqualTo(LongStream.range(0, 2L * columns).toArray());
  }

  private static void divide(
      StoredTensor values, List<Long> starts, int depth, Random random, List<Part> parts) {
    int axis = random.nextInt(starts.size());
    long size = values.shape().get(axis);
    if (depth == 0 || size == 1) {
      parts.add(new Part(new Box(starts, values.shape()), values));
      return;
    }
    long cut = random.nextLong(1, size);
    var later = new ArrayList<>(starts);
    later.set(axis, starts.get(axis) + cut);
    divide(values.narrowed(axis, 0, cut), starts, depth - 1, random, parts);
    divide(values.narrowed(axis, cut, size - cut), later, depth - 1, random, parts);
  }

  private static Box box(long top, long left, long height, long width) {
    return new Box(List.of(top, left), List.of(height, width));
  }

  private static void assertNoTiling(List<Box> boxes, String message) {
    assertThatThrownBy(() -> Box.requireTiling(List.of(3L, 3L), boxes))
        .hasMessageStartingWith(message);
  }
}
