package dev.weir.diff.checkpoint;

import dev.weir.tensor.DataType;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A tensor's elements at evenly spaced indices along each axis. The grid of a transpose is the
 * transpose of the grid, so one small read serves every order of the axes. A sample only proposes a
 * pair, which is then compared in full.
 */
final class GridSample {
  /** The distance within which samples may be of one tensor. Unrelated ones are 1.4 apart. */
  static final double NEAR = 0.6;

  /** The indices along each axis, by the number of axes that are longer than 1. */
  private static final int[] POINTS = {1, 128, 12, 5, 4, 3, 2, 2, 2, 1};

  /** With fewer elements, chance brings unrelated samples as near as 2-bit codes are. */
  private static final int MIN_COARSE_LENGTH = 32;

  /** Shorter tensors are equal too often by chance. */
  private static final int MIN_DISTINCTIVE_LENGTH = 4;

  /** Starting a new reader costs about as much as reading this many elements. */
  private static final int MAX_SKIPPED = 1 << 14;

  final double[] values;

  private final List<Long> shape;
  private final List<Long> gridShape;
  private final Map<AxisOrder, double[]> reordered = new HashMap<>();
  private final Map<List<Long>, List<double[]>> layouts = new HashMap<>();

  /** What an error is measured against: the spread, since all norms' weights are close to 1. */
  private final double scale;

  private GridSample(List<Long> shape, List<Long> gridShape, double[] values) {
    this.shape = shape;
    this.gridShape = gridShape;
    this.values = values;
    double mean = Arrays.stream(values).average().orElse(0);
    double spread = Math.sqrt(Arrays.stream(values).map(x -> (x - mean) * (x - mean)).sum());
    double norm = Math.sqrt(Arrays.stream(values).map(x -> x * x).sum());
    scale = Math.max(spread, norm / 64) / (values.length < MIN_COARSE_LENGTH ? 4 : 1);
  }

  static GridSample of(StoredTensor tensor) throws IOException {
    List<Long> shape = tensor.shape();
    int points = POINTS[Math.min(AxisOrder.squeezed(shape).size(), POINTS.length - 1)];
    var gridShape = new ArrayList<Long>();
    long[] indices = {0};
    for (long size : shape) {
      int count = (int) Math.min(size, points);
      long[] outer = indices;
      indices = new long[outer.length * count];
      Arrays.setAll(
          indices, i -> outer[i / count] * size + (2L * (i % count) + 1) * size / 2 / count);
      gridShape.add((long) count);
    }
    return new GridSample(shape, gridShape, read(tensor, indices));
  }

  /** Whether the values are enough to tell the tensor from others. */
  boolean isDistinctive() {
    return values.length >= MIN_DISTINCTIVE_LENGTH
        && Arrays.stream(values).anyMatch(value -> value != values[0]);
  }

  double[] inOrder(AxisOrder order) {
    return order.isAsStored()
        ? values
        : reordered.computeIfAbsent(
            order,
            _ ->
                StoredTensor.inMemory(DataType.FLOAT64, gridShape, MemorySegment.ofArray(values))
                    .permuted(order.axes())
                    .toDoubleArray());
  }

  /** The orders of this tensor's axes that give another's shape. */
  List<AxisOrder> ordersFor(GridSample other) {
    return AxisOrder.between(shape, other.shape);
  }

  /** The distance to another sample in the best order of its axes, or infinity if not near. */
  double distanceTo(GridSample other) {
    double best = Double.POSITIVE_INFINITY;
    for (double[] layout : other.layoutsFor(shape)) {
      best = Math.min(best, distanceTo(layout));
    }
    return best;
  }

  /** The distance to the sample of a tensor of the same shape, or infinity if it is not near. */
  double distanceTo(double[] others) {
    double limit = NEAR * scale * NEAR * scale;
    double squares = 0;
    for (int i = 0; i < values.length && squares <= limit; i++) {
      squares += (values[i] - others[i]) * (values[i] - others[i]);
    }
    return squares == 0
        ? 0
        : squares <= limit ? Math.sqrt(squares) / scale : Double.POSITIVE_INFINITY;
  }

  boolean isNear(GridSample other) {
    return distanceTo(other) <= NEAR;
  }

  private List<double[]> layoutsFor(List<Long> otherShape) {
    return layouts.computeIfAbsent(
        otherShape,
        wanted -> AxisOrder.between(shape, wanted).stream().map(this::inOrder).toList());
  }

  /** Reads increasing flat indices. What is not finite counts as zero. */
  private static double[] read(StoredTensor tensor, long[] indices) throws IOException {
    double[] values = new double[indices.length];
    for (int at = 0; at < indices.length; ) {
      int end = at + 1;
      while (end < indices.length
          && (!tensor.isSeekable() || indices[end] - indices[end - 1] <= MAX_SKIPPED)) {
        end++;
      }
      long start = indices[at];
      try (var reader = new TensorReader(tensor, start, indices[end - 1] + 1)) {
        for (; reader.advance(); start += reader.block.length) {
          for (; at < end && indices[at] < start + reader.block.length; at++) {
            double value = reader.block.real((int) (indices[at] - start));
            values[at] = Double.isFinite(value) ? value : 0;
          }
        }
      }
    }
    return values;
  }
}
