package dev.weir.tensor.data;

import java.nio.ByteOrder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a tensor's elements lie in its storage, and what is done to them on the way out.
 *
 * @param start the first element's place, in elements
 * @param strides in elements
 * @param negated PyTorch's lazy negation
 * @param conjugated PyTorch's lazy conjugation
 * @param rows for each index along the first axis, the stored index that it stands for
 */
@SuppressWarnings("ArrayRecordComponent") // Arrangements are never compared.
public record StridedLayout(
    long start,
    List<Long> strides,
    ByteOrder order,
    boolean negated,
    boolean conjugated,
    int @Nullable [] rows) {
  /** Elements side by side, in row-major order or in Fortran's. */
  public static StridedLayout packed(List<Long> shape, ByteOrder order, boolean fortran) {
    return new StridedLayout(0, Shapes.strides(shape, fortran), order, false, false, null);
  }

  /** Whether the elements lie side by side in row-major order. */
  boolean isRowMajor(List<Long> shape) {
    List<Long> packed = Shapes.strides(shape, false);
    for (int axis = 0; axis < shape.size(); axis++) {
      if (shape.get(axis) > 1 && !strides.get(axis).equals(packed.get(axis))) {
        return false;
      }
    }
    return rows == null;
  }

  /** How many elements the storage must have, or the largest long where none could. */
  long reach(List<Long> shape) {
    if (start < 0 || strides.size() != shape.size()) {
      return Long.MAX_VALUE;
    }
    try {
      long last = start;
      for (int axis = 0; axis < shape.size(); axis++) {
        if (strides.get(axis) < 0) {
          return Long.MAX_VALUE;
        }
        last = Math.addExact(last, Math.multiplyExact(shape.get(axis) - 1, strides.get(axis)));
      }
      return Math.incrementExact(last);
    } catch (ArithmeticException _) {
      return Long.MAX_VALUE;
    }
  }
}
