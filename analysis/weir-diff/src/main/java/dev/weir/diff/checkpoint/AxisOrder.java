package dev.weir.diff.checkpoint;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.stream.IntStream;

/**
 * An order in which another framework stores a weight's axes.
 *
 * @param axes for each axis of the result, the stored axis that it is
 */
record AxisOrder(List<Integer> axes) {
  /** Linear layers and convolutions, between PyTorch and Keras; the last is depthwise. */
  private static final List<List<Integer>> KNOWN =
      List.of(
          List.of(1, 0),
          List.of(2, 1, 0),
          List.of(2, 3, 1, 0),
          List.of(3, 2, 0, 1),
          List.of(2, 3, 4, 1, 0),
          List.of(4, 3, 0, 1, 2),
          List.of(2, 3, 0, 1));

  /** The stored order, and then the known ones that move a shape's elements in different ways. */
  static List<AxisOrder> of(List<Long> shape) {
    var all = new ArrayList<>(List.of(IntStream.range(0, shape.size()).boxed().toList()));
    KNOWN.stream().filter(each -> each.size() == shape.size()).forEach(all::add);
    var seen = new HashSet<List<Integer>>();
    all.removeIf(axes -> !seen.add(axes.stream().filter(axis -> shape.get(axis) != 1).toList()));
    return all.stream().map(AxisOrder::new).toList();
  }

  /** The orders that turn one shape into another, apart from axes of size 1. */
  static List<AxisOrder> between(List<Long> stored, List<Long> wanted) {
    List<Long> squeezed = squeezed(wanted);
    return of(stored).stream().filter(each -> each.shapeOf(stored).equals(squeezed)).toList();
  }

  static List<Long> squeezed(List<Long> shape) {
    return shape.stream().filter(size -> size != 1).toList();
  }

  /** The shape that it gives, without axes of size 1. */
  List<Long> shapeOf(List<Long> stored) {
    return squeezed(axes.stream().map(stored::get).toList());
  }

  boolean isAsStored() {
    return IntStream.range(0, axes.size()).allMatch(axis -> axes.get(axis) == axis);
  }

  AxisOrder inverse() {
    return new AxisOrder(IntStream.range(0, axes.size()).map(axes::indexOf).boxed().toList());
  }
}
