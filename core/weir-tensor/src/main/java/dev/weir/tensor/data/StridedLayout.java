package dev.weir.tensor.data;

import java.nio.ByteOrder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a tensor's elements are in its storage, and how they are transformed when they are read.
 *
 * @param start the offset of the first element, in elements
 * @param strides in elements
 * @param negated PyTorch's lazy negation
 * @param conjugated PyTorch's lazy conjugation
 * @param rows maps each index along the first axis to a stored index; null for the identity
 */
@SuppressWarnings("ArrayRecordComponent") // Two selections of rows may count as unequal.
public record StridedLayout(
    long start,
    List<Long> strides,
    ByteOrder order,
    boolean negated,
    boolean conjugated,
    int @Nullable [] rows) {
  /** A contiguous layout, in row-major or Fortran order. */
  public static StridedLayout packed(List<Long> shape, ByteOrder order, boolean fortran) {
    return new StridedLayout(0, Shapes.strides(shape, fortran), order, false, false, null);
  }

  /** Whether the elements are contiguous and in row-major order. */
  boolean isRowMajor(List<Long> shape) {
    List<Long> packed = Shapes.strides(shape, false);
    for (int axis = 0; axis < shape.size(); axis++) {
      if (shape.get(axis) > 1 && !strides.get(axis).equals(packed.get(axis))) {
        return false;
      }
    }
    return rows == null;
  }

  /** Whether the storage has the values as they are read: row-major and little-endian. */
  boolean isPlain(List<Long> shape) {
    return isRowMajor(shape) && order == ByteOrder.LITTLE_ENDIAN && !negated && !conjugated;
  }

  /**
   * The number of elements that the storage must have, or {@link Long#MAX_VALUE} if the layout is
   * invalid.
   */
  long requiredElements(List<Long> shape) {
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
