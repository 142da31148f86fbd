package dev.weir.tensor.data;

import java.util.Arrays;
import java.util.List;

/** Arithmetic on shapes, which may come from a file and so cannot be trusted. */
public final class Shapes {
  /** As in numpy. */
  public static final int MAX_AXES = 64;

  /** Small enough that no size in bytes overflows, whatever the type. */
  private static final long MAX_LENGTH = Long.MAX_VALUE / 32;

  private Shapes() {}

  /**
   * How many elements a shape has.
   *
   * @throws IllegalArgumentException if no tensor can have it
   */
  public static long length(List<Long> shape) {
    if (shape.size() > MAX_AXES) {
      throw new IllegalArgumentException(
          "a shape has " + shape.size() + " axes, and the most is " + MAX_AXES);
    }
    long length = 1;
    for (long size : shape) {
      if (size < 0 || size > MAX_LENGTH / length) {
        throw new IllegalArgumentException("no tensor can have the shape " + shape);
      }
      length *= Math.max(size, 1);
    }
    return shape.contains(0L) ? 0 : length;
  }

  /**
   * Checks a caller's shape against a number of elements. With no sizes, returns the shape of a
   * vector.
   */
  public static List<Long> resolve(long length, long... sizes) {
    List<Long> shape = sizes.length == 0 ? List.of(length) : Arrays.stream(sizes).boxed().toList();
    if (length(shape) != length) {
      throw new IllegalArgumentException(
          "the shape " + shape + " has " + length(shape) + " elements, and there are " + length);
    }
    return shape;
  }

  /** Converts a row-major flat index to an index along each axis. */
  public static List<Long> index(List<Long> shape, long flatIndex) {
    Long[] index = new Long[shape.size()];
    long rest = flatIndex;
    for (int axis = index.length - 1; axis >= 0; axis--) {
      index[axis] = rest % shape.get(axis);
      rest /= shape.get(axis);
    }
    return List.of(index);
  }

  /** The strides, in elements, of a contiguous tensor in row-major or Fortran order. */
  public static List<Long> strides(List<Long> shape, boolean fortran) {
    Long[] strides = new Long[shape.size()];
    long stride = 1;
    for (int i = 0; i < strides.length; i++) {
      int axis = fortran ? i : strides.length - 1 - i;
      strides[axis] = stride;
      stride *= Math.max(shape.get(axis), 1);
    }
    return List.of(strides);
  }
}
