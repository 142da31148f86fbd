package dev.weir.tensor;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.foreign.MemorySegment;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class TensorTest {
  @Test
  void aTensorIsAViewAndWithNoShapeAVector() {
    int[] values = {1, 2, 3};
    Tensor tensor = Tensor.of(values);
    values[1] = 7;

    assertThat(tensor.type()).isEqualTo(DataType.INT32);
    assertThat(tensor.shape()).containsExactly(3L);
    assertThat(tensor.toDoubleArray()).containsExactly(1, 7, 3);
  }

  @Test
  void aComplexElementTakesTwoDoubles() {
    Tensor tensor = Tensor.of(DataType.COMPLEX64, MemorySegment.ofArray(new float[] {1, 2, 3, 4}));

    assertThat(tensor.length()).isEqualTo(2);
    assertThat(tensor.toDoubleArray()).containsExactly(1, 2, 3, 4);
  }

  @Test
  void elementsThatDoNotFitAreRejected() {
    assertThatThrownBy(() -> Tensor.of(new float[5], 2, 3))
        .hasMessage("the shape [2, 3] has 6 elements, and there are 5");
    assertThatThrownBy(() -> Tensor.of(DataType.FLOAT32, MemorySegment.ofArray(new byte[6])))
        .hasMessageStartingWith("6 bytes");
  }

  @Test
  void dataTypesHaveNumpysNames() {
    assertThat(DataType.named("float8_e4m3fn")).contains(DataType.FLOAT8_E4M3FN);
    assertThat(DataType.named("FLOAT32")).isEmpty();
    assertThat(Stream.of(DataType.values()).filter(DataType::isIntegral).map(DataType::toString))
        .containsExactly(
            "bool", "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64");
  }
}
