package dev.weir.tensor.data;

import static dev.weir.tensor.DataType.FLOAT32;
import static dev.weir.tensor.DataType.FLOAT64;
import static dev.weir.tensor.DataType.INT16;
import static dev.weir.tensor.DataType.INT32;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.weir.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TensorCopierTest {
  @ParameterizedTest
  @CsvSource({"1, 0", "3, 0", "1, 1", "7, 1"})
  void aTransposedTensorArrivesInRowMajorOrderAtAnyAlignment(int threads, int offset)
      throws IOException {
    StoredTensor tensor =
        StoredTensor.packed(INT32, List.of(250L, 401L), TestTensors.counting(250 * 401))
            .transposed();
    try (Arena arena = Arena.ofShared()) {
      MemorySegment into = arena.allocate(tensor.bytes() + offset, 8).asSlice(offset);

      TensorCopier.copy(tensor, into, threads);

      assertThat(into.toArray(JAVA_INT_UNALIGNED))
          .isEqualTo(IntStream.range(0, 250 * 401).map(i -> i % 250 * 401 + i / 250).toArray());
    }
  }

  @Test
  void bigEndianElementsArriveInTheMachinesOrder() {
    short[] into = new short[2];

    StoredTensor.packed(
            INT16, List.of(2L), TestTensors.hex("01020304"), ByteOrder.BIG_ENDIAN, false)
        .copyTo(MemorySegment.ofArray(into));

    assertThat(into).containsExactly(0x0102, 0x0304);
  }

  @Test
  void confinedMemoryOnEitherSideIsCopiedByItsOwnThread() throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment confined = arena.allocate(JAVA_FLOAT, 3);
      double[] wide = new double[3];

      TensorCopier.copy(TestTensors.floats(List.of(3L), 1, 2, 3), confined, 2);
      TensorCopier.copy(
          StoredTensor.inMemory(FLOAT32, List.of(3L), confined).to(FLOAT64),
          MemorySegment.ofArray(wide),
          2);

      assertThat(wide).containsExactly(1, 2, 3);
    }
  }

  @Test
  void aFailureOnAnotherThreadIsThrown() {
    Storage damaged =
        new Storage() {
          @Override
          public long size() {
            return 8;
          }

          @Override
          public Reader open() {
            return new DerivedStorageReader(List.of(), size()) {
              @Override
              public void read(long offset, MemorySegment into) throws IOException {
                if (offset > 0) {
                  throw new IOException("the second half is damaged");
                }
              }
            };
          }
        };
    StoredTensor tensor = StoredTensor.packed(INT32, List.of(2L), damaged);

    assertThatThrownBy(() -> TensorCopier.copy(tensor, MemorySegment.ofArray(new int[2]), 2))
        .hasMessage("the second half is damaged");
  }

  @Test
  void memoryThatDoesNotFitIsRejected() {
    Tensor tensor = Tensor.of(new int[2]);

    assertThatThrownBy(() -> tensor.copyTo(MemorySegment.ofArray(new int[3])))
        .hasMessage("cannot copy int32 [2] into 12 bytes; it needs exactly 8 writable bytes");
    assertThatThrownBy(() -> tensor.copyTo(MemorySegment.ofArray(new int[2]).asReadOnly()))
        .hasMessageContaining("read-only");
  }
}
