package dev.weir.tensor.data;

import dev.weir.tensor.DataType;
import dev.weir.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.HexFormat;
import java.util.List;
import java.util.stream.IntStream;

/** Builds small tensors for the tests of this package. */
final class TestTensors {
  private TestTensors() {}

  static StoredTensor floats(List<Long> shape, float... values) {
    return StoredTensor.inMemory(DataType.FLOAT32, shape, MemorySegment.ofArray(values));
  }

  static StoredTensor longs(long... values) {
    return (StoredTensor) Tensor.of(values);
  }

  static StoredTensor doubles(double... values) {
    return (StoredTensor) Tensor.of(values);
  }

  /** The bytes of a hexadecimal string. */
  static Storage hex(String digits) {
    return new MemoryStorage(MemorySegment.ofArray(HexFormat.of().parseHex(digits)));
  }

  /** The int32 values 0, 1, 2 and so on, so that each element shows its index in the storage. */
  static Storage counting(int length) {
    return new MemoryStorage(MemorySegment.ofArray(IntStream.range(0, length).toArray()));
  }
}
