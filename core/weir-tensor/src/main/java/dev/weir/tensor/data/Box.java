package dev.weir.tensor.data;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;

/** A rectangular part of a tensor. It is compact, because a checkpoint can have millions. */
public final class Box implements Comparable<Box> {
  /** The check of a tiling doubles its work with each axis along which a box is cut. */
  private static final int MAX_CUT_AXES = 6;

  /** The start along each axis, and then the size along each. */
  private final long[] bounds;

  private final long length;

  /**
   * Creates a box from its start and its size along each axis.
   *
   * @throws IllegalArgumentException if no tensor can have such a part
   */
  public Box(List<Long> starts, List<Long> sizes) {
    if (starts.size() != sizes.size() || starts.stream().anyMatch(start -> start < 0)) {
      throw new IllegalArgumentException(
          "no chunk of the shape " + sizes + " can start at " + starts);
    }
    length = Shapes.length(sizes);
    bounds = new long[2 * sizes.size()];
    for (int axis = 0; axis < sizes.size(); axis++) {
      bounds[axis] = starts.get(axis);
      bounds[sizes.size() + axis] = sizes.get(axis);
    }
  }

  /** The index of its first element. */
  public List<Long> starts() {
    return Arrays.stream(bounds, 0, axes()).boxed().toList();
  }

  /** Its size along each axis. */
  public List<Long> shape() {
    return Arrays.stream(bounds, axes(), bounds.length).boxed().toList();
  }

  /** How many elements it has. */
  public long length() {
    return length;
  }

  long start(int axis) {
    return bounds[axis];
  }

  long size(int axis) {
    return bounds[axes() + axis];
  }

  private int axes() {
    return bounds.length / 2;
  }

  /**
   * Checks that some boxes, none of them empty, hold each element of a shape exactly once.
   *
   * <p>The number of boxes that hold an element is the sum of the signs of the corners at or before
   * it. So the boxes tile the shape if their corners cancel those of the whole, and otherwise the
   * first corner that is left is an element that is held too seldom or too often.
   *
   * @throws IllegalArgumentException if they do not
   */
  public static void requireTiling(List<Long> shape, List<Box> boxes) {
    var corners = new TreeMap<Long, Integer>(Shapes.length(shape) > 0 ? Map.of(0L, -1) : Map.of());
    List<Long> strides = Shapes.strides(shape, false);
    for (Box box : boxes) {
      box.requireWithin(shape);
      box.addCorners(shape, strides, corners);
    }
    Map.Entry<Long, Integer> first = corners.firstEntry();
    if (first != null) {
      List<Long> element = Shapes.index(shape, first.getKey());
      throw new IllegalArgumentException(
          first.getValue() < 0
              ? "none of its chunks holds the element "
                  + element
                  + "; a rank's files may be missing"
              : "several of its chunks hold the element "
                  + element
                  + "; files of an earlier save may be left");
    }
  }

  private void requireWithin(List<Long> shape) {
    if (axes() != shape.size()
        || IntStream.range(0, axes())
            .anyMatch(axis -> start(axis) > shape.get(axis) - size(axis))) {
      throw new IllegalArgumentException("its chunk " + this + " lies outside its shape " + shape);
    }
  }

  /** Adds the sign of each corner that is within the shape, under the corner's flat index. */
  private void addCorners(List<Long> shape, List<Long> strides, Map<Long, Integer> corners) {
    long origin = IntStream.range(0, axes()).mapToLong(i -> start(i) * strides.get(i)).sum();
    long[] edges =
        IntStream.range(0, axes())
            .filter(axis -> start(axis) + size(axis) < shape.get(axis))
            .mapToLong(axis -> size(axis) * strides.get(axis))
            .toArray();
    if (edges.length > MAX_CUT_AXES) {
      throw new IllegalArgumentException(
          "it is divided along " + edges.length + " axes, and the most is " + MAX_CUT_AXES);
    }
    for (int chosen = 0; chosen < 1 << edges.length; chosen++) {
      long corner = origin;
      for (int edge = 0; edge < edges.length; edge++) {
        corner += (chosen >> edge & 1) * edges[edge];
      }
      int sign = Integer.bitCount(chosen) % 2 == 0 ? 1 : -1;
      corners.merge(corner, sign, (sum, more) -> sum + more == 0 ? null : sum + more);
    }
  }

  @Override
  public int compareTo(Box other) {
    return Arrays.compare(bounds, other.bounds);
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Box box && Arrays.equals(bounds, box.bounds);
  }

  @Override
  public int hashCode() {
    return Arrays.hashCode(bounds);
  }

  /** As Python slices it: {@code [0:4, 8:16]}. */
  @Override
  public String toString() {
    return IntStream.range(0, axes())
        .mapToObj(axis -> start(axis) + ":" + (start(axis) + size(axis)))
        .toList()
        .toString();
  }
}
