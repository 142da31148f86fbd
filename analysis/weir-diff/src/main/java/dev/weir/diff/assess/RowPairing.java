package dev.weir.diff.assess;

import dev.weir.diff.result.Inference;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The rows at which two tensors are compared, when the other rows mean nothing or have no
 * counterpart.
 *
 * @param expectedCount the number of rows in the expected tensor
 * @param unmatchedShare the share of the rows that went elsewhere in the other run
 */
@SuppressWarnings("ArrayRecordComponent") // Pairings are never compared.
record RowPairing(
    int[] expectedRows,
    int[] actualRows,
    long expectedCount,
    long actualCount,
    double unmatchedShare) {
  private static final int MAX_PROBED_ROWS = 256;
  private static final int MAX_SEARCHED_ROWS = 1 << 16;
  private static final int COMPARED_COLUMNS = 32;

  /** Round-off leaves a row this near to itself, and unrelated rows are much further apart. */
  private static final double MAX_DISTANCE = 0.25;

  /** Pairs the given rows of two tensors that have {@code count} rows each. */
  static RowPairing keeping(int[] rows, long count) {
    return new RowPairing(rows, rows, count, count, 0);
  }

  /** Pairs each of some expected rows with the actual row that is nearly equal to it, if any is. */
  static @Nullable RowPairing byValue(TensorNode node) throws IOException {
    StoredTensor expected = valuesOf(node, Side.EXPECTED);
    StoredTensor actual = valuesOf(node, Side.ACTUAL);
    if (!rowShapeOf(expected).equals(rowShapeOf(actual))
        || Math.max(countOf(expected), countOf(actual)) > MAX_SEARCHED_ROWS) {
      return null;
    }
    double[][] wanted = leadingColumns(expected);
    double[][] offered = leadingColumns(actual);
    int stride = Math.max(1, Math.ceilDiv(wanted.length, MAX_PROBED_ROWS));
    int[] probed = IntStream.iterate(0, row -> row < wanted.length, row -> row + stride).toArray();
    int[] found = IntStream.of(probed).map(row -> nearest(wanted[row], offered, row)).toArray();
    int[] matched = IntStream.range(0, probed.length).filter(i -> found[i] >= 0).toArray();
    double common = (double) wanted.length * matched.length / Math.max(1, probed.length);
    return new RowPairing(
        IntStream.of(matched).map(i -> probed[i]).toArray(),
        IntStream.of(matched).map(i -> found[i]).toArray(),
        wanted.length,
        offered.length,
        Math.max(0, 1 - 2 * common / Math.max(1, wanted.length + offered.length)));
  }

  /** Whether the tensor's leading axes hold the rows that this pairs. */
  boolean fits(TensorNode node) {
    return node.hasElements()
        && rowAxes(node.entry(Side.EXPECTED).numeric().shape(), expectedCount) > 0
        && rowAxes(node.entry(Side.ACTUAL).numeric().shape(), actualCount) > 0
        && valuesOf(node, Side.EXPECTED).length() / expectedCount
            == valuesOf(node, Side.ACTUAL).length() / actualCount
        && !node.difference.inferences().contains(Inference.TRANSPOSED)
        && !node.difference.inferences().contains(Inference.LAST_POSITIONS)
        && node.entries()
            .allMatch(entry -> entry.shard() == null || entry.shard().placement() != null);
  }

  /** One side's paired rows, of a tensor that this {@link #fits}. */
  StoredTensor select(TensorNode node, Side side) {
    StoredTensor values = valuesOf(node, side);
    long count = side == Side.EXPECTED ? expectedCount : actualCount;
    return values
        .reinterpreted(values.type(), List.of(count, values.length() / count))
        .rows(side == Side.EXPECTED ? expectedRows : actualRows);
  }

  private static int rowAxes(List<Long> shape, long count) {
    long rows = 1;
    for (int axis = 0; axis < shape.size() && count > 0; axis++) {
      rows *= shape.get(axis);
      if (rows == count) {
        return axis + 1;
      }
    }
    return 0;
  }

  /** Of equal rows, such as those of a repeated token, it takes the one nearest in position. */
  private static int nearest(double[] row, double[][] offered, int position) {
    double squares = 0;
    for (double value : row) {
      squares += value * value;
    }
    double best = MAX_DISTANCE * MAX_DISTANCE * squares;
    int found = -1;
    for (int other = 0; other < offered.length; other++) {
      double distance = 0;
      for (int i = 0; i < row.length && distance <= best; i++) {
        distance += (row[i] - offered[other][i]) * (row[i] - offered[other][i]);
      }
      if (distance < best
          || (distance == best && Math.abs(other - position) < Math.abs(found - position))
          || (distance == best && found < 0)) {
        best = distance;
        found = other;
      }
    }
    return found;
  }

  private static double[][] leadingColumns(StoredTensor tensor) throws IOException {
    int count = (int) countOf(tensor);
    long width = tensor.length() / Math.max(1, count);
    double[][] rows = new double[count][(int) Math.min(width, COMPARED_COLUMNS)];
    try (var reader = new TensorReader(tensor, 0, tensor.length())) {
      for (long index = 0; reader.advance(); ) {
        for (int i = 0; i < reader.block.length; i++, index++) {
          if (index % width < COMPARED_COLUMNS) {
            rows[(int) (index / width)][(int) (index % width)] = reader.block.real(i);
          }
        }
      }
    }
    return rows;
  }

  private static long countOf(StoredTensor tensor) {
    return tensor.shape().getFirst();
  }

  private static List<Long> rowShapeOf(StoredTensor tensor) {
    return tensor.shape().subList(Math.min(1, tensor.shape().size()), tensor.shape().size());
  }

  private static StoredTensor valuesOf(TensorNode node, Side side) {
    return node.elements(side).values();
  }
}
