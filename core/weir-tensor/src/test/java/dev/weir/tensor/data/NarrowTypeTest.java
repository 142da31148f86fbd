package dev.weir.tensor.data;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.weir.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import java.util.List;
import org.junit.jupiter.api.Test;

class NarrowTypeTest {
  @Test
  void theFirstCodeIsInTheLowestBitsAndTheLastByteMayBePartlyUsed() {
    StoredTensor floats = NarrowType.FLOAT4_E2M1FN.packed(List.of(3L), storage("f10a"));

    assertThat(floats).hasToString("float4_e2m1fn [3]");
    assertThat(floats.toDoubleArray()).containsExactly(0.5, -6, -1);
    assertThat(NarrowType.INT4.packed(List.of(3L), storage("f108")).toDoubleArray())
        .containsExactly(1, -1, -8);
    assertThat(NarrowType.UINT2.packed(List.of(4L), storage("e4")).toDoubleArray())
        .containsExactly(0, 1, 2, 3);
    assertThat(NarrowType.INT2.packed(List.of(4L), storage("e4")).toDoubleArray())
        .containsExactly(0, 1, -2, -1);
  }

  @Test
  void aViewOfPackedBytesIsUnpackedAlongItsLastAxis() {
    StoredTensor bytes = StoredTensor.packed(DataType.UINT8, List.of(2L, 2L), storage("10325476"));

    StoredTensor codes = NarrowType.UINT4.packedAlongLastAxis(bytes.transposed());

    assertThat(codes.shape()).containsExactly(2L, 4L);
    assertThat(codes.toDoubleArray()).containsExactly(0, 1, 4, 5, 2, 3, 6, 7);
    assertThat(codes.narrowed(1, 1, 2).toDoubleArray()).containsExactly(1, 4, 3, 6);
  }

  @Test
  void aCodeWithAByteOfItsOwnMayHaveItsSignExtended() {
    StoredTensor bytes = StoredTensor.packed(DataType.UINT8, List.of(2L), storage("0fff"));

    assertThat(NarrowType.INT4.onePerByte(bytes).toDoubleArray()).containsExactly(-1, -1);
  }

  @Test
  void bytesThatDoNotFitTheShapeAreRefused() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> NarrowType.INT4.packed(List.of(5L), storage("0000")))
        .withMessage("int4 [5] takes 3 bytes, and there are 2");
  }

  private static Storage storage(String hex) {
    return new MemoryStorage(MemorySegment.ofArray(HexFormat.of().parseHex(hex)));
  }
}
