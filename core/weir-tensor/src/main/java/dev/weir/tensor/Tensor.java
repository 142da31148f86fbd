package dev.weir.tensor;

import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import java.lang.foreign.MemorySegment;
import java.util.List;

/**
 * An n-dimensional array of one data type, in host memory or in a file.
 *
 * {@snippet :
 * Tensor matrix = Tensor.of(new float[] {1, 2, 3, 4, 5, 6}, 2, 3);
 * }
 *
 * <p>A tensor is a view that copies nothing and needs no closing, so what it views must not change
 * while it is used. It is thread-safe. The factories take elements in row-major order; with no
 * shape they make a vector, and they reject a shape that does not fit.
 */
public sealed interface Tensor permits StoredTensor {
  /** A view of floats. */
  static Tensor of(float[] values, long... shape) {
    return of(DataType.FLOAT32, MemorySegment.ofArray(values), shape);
  }

  /** A view of doubles. */
  static Tensor of(double[] values, long... shape) {
    return of(DataType.FLOAT64, MemorySegment.ofArray(values), shape);
  }

  /** A view of ints. */
  static Tensor of(int[] values, long... shape) {
    return of(DataType.INT32, MemorySegment.ofArray(values), shape);
  }

  /** A view of longs. */
  static Tensor of(long[] values, long... shape) {
    return of(DataType.INT64, MemorySegment.ofArray(values), shape);
  }

  /** A view of any type's elements, in the machine's byte order. */
  static Tensor of(DataType type, MemorySegment bytes, long... shape) {
    if (bytes.byteSize() % type.bytes() != 0) {
      throw new IllegalArgumentException(
          bytes.byteSize() + " bytes are not a whole number of " + type + " elements");
    }
    return StoredTensor.inMemory(
        type, Shapes.resolve(bytes.byteSize() / type.bytes(), shape), bytes);
  }

  /** The type of its elements. */
  DataType type();

  /** Its size along each axis; empty for a scalar. */
  List<Long> shape();

  /** How many elements it has. */
  long length();

  /**
   * Its elements in row-major order, each rounded to a double; a complex element takes two doubles.
   *
   * @throws java.io.UncheckedIOException if its file cannot be read
   * @throws ArithmeticException if the tensor is too large for an array
   */
  double[] toDoubleArray();

  /**
   * Copies its elements into memory of exactly their size, in its own type, in row-major order and
   * in the machine's byte order. It blocks until they are copied, and may use several threads. The
   * memory must not overlap the tensor's own.
   *
   * @throws IllegalArgumentException if the memory has another size, or is read-only
   * @throws java.io.UncheckedIOException if its file cannot be read. Part of the memory may have
   *     been written by then
   */
  void copyTo(MemorySegment destination);

  /**
   * A view of this tensor in another floating-point type. Nothing is read or converted until the
   * result is used. For the tensor's own type, it returns this tensor.
   *
   * <p>Each element is rounded once, to the nearest value, with ties to even. A NaN stays a NaN. A
   * value that is too large becomes an infinity, or a NaN in a type that has no infinity.
   *
   * @throws IllegalArgumentException if the types differ, and either is integral or complex
   */
  Tensor to(DataType type);
}
