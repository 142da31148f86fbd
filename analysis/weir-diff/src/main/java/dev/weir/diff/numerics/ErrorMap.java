package dev.weir.diff.numerics;

import dev.weir.diff.result.Difference;
import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A heat map of where a tensor's mismatches are: a grid of bounded size, with the last axis across
 * and all other axes down. A long vector is folded into rows.
 */
public final class ErrorMap {
  private static final int MAX_GRID_HEIGHT = 64;
  private static final int MAX_GRID_WIDTH = 128;
  private static final int MIN_FOLDED_COLUMNS = 64;

  private final List<Long> shape;
  private final long rows;
  private final long columns;
  private final boolean folded;
  private final int gridHeight;
  private final int gridWidth;
  private final double[] errors;

  private ErrorMap(List<Long> shape, long length) {
    this.shape = shape;
    List<Long> axes = shape.stream().filter(size -> size > 1).toList();
    folded = axes.size() < 2 && length > MIN_FOLDED_COLUMNS;
    columns =
        folded
            ? Math.max(
                MIN_FOLDED_COLUMNS, Long.highestOneBit((long) Math.sqrt((double) length)) * 2)
            : axes.isEmpty() ? 1 : axes.getLast();
    rows = Math.ceilDiv(length, columns);
    gridHeight = (int) Math.min(rows, MAX_GRID_HEIGHT);
    gridWidth = (int) Math.min(columns, MAX_GRID_WIDTH);
    errors = new double[gridHeight * gridWidth];
  }

  /** Reads both tensors again to build the map. Empty unless they were compared index by index. */
  public static Optional<ErrorMap> of(Difference difference) throws IOException {
    Difference.ErrorMetrics metrics = difference.outcome().metrics();
    StoredTensor expected = valuesOf(difference.expected());
    StoredTensor actual = valuesOf(difference.actual());
    if (metrics == null
        || expected == null
        || actual == null
        || expected.length() != actual.length()
        || expected.length() == 0) {
      return Optional.empty();
    }
    var map = new ErrorMap(expected.shape(), expected.length());
    try (var one = new TensorReader(expected, 0, expected.length());
        var other = new TensorReader(actual, 0, expected.length())) {
      for (long at = 0; one.advance() && other.advance(); at += one.block.length) {
        if (!ElementMath.areAllSame(one.block, other.block)) {
          map.add(one.block, other.block, at, metrics);
        }
      }
    }
    return Optional.of(map);
  }

  /** The number of rows of the tensor, viewed as a matrix. */
  public long rows() {
    return rows;
  }

  /** The number of columns of the tensor, viewed as a matrix. */
  public long columns() {
    return columns;
  }

  /** The grid's height. */
  public int gridHeight() {
    return gridHeight;
  }

  /** The grid's width. */
  public int gridWidth() {
    return gridWidth;
  }

  /** Whether a cell covers several elements. */
  public boolean isCoarse() {
    return gridHeight < rows || gridWidth < columns;
  }

  /**
   * The largest error among a cell's mismatches: 0 if it has none, and infinite if a NaN or an
   * infinity is unmatched.
   */
  public double error(int row, int column) {
    return errors[row * gridWidth + column];
  }

  /** The largest finite error. */
  public double largest() {
    return Arrays.stream(errors).filter(Double::isFinite).max().orElse(0);
  }

  /** Whether any cell's error is infinite. */
  public boolean hasNonFinite() {
    return Arrays.stream(errors).anyMatch(Double::isInfinite);
  }

  /** A sentence that explains the rows and columns. */
  public String description() {
    long axes = shape.stream().filter(size -> size > 1).count();
    return "Shape "
        + shape
        + (folded
            ? ", in rows of " + columns + " elements."
            : axes > 2 ? ": the last axis across, and the others down, in row-major order." : ".");
  }

  private void add(
      ElementBlock expected, ElementBlock actual, long start, Difference.ErrorMetrics metrics) {
    for (int i = 0; i < expected.length; i++) {
      double error;
      if (expected.isFinite(i) && actual.isFinite(i)) {
        error = ElementMath.distance(expected, actual, i);
        error =
            error > metrics.atol() + metrics.rtol() * ElementMath.magnitude(expected, i)
                ? error
                : 0;
      } else {
        error = ElementMath.nonFiniteMatch(expected, actual, i) ? 0 : Double.POSITIVE_INFINITY;
      }
      if (error > 0) {
        int cell =
            (int)
                ((start + i) / columns * gridHeight / rows * gridWidth
                    + (start + i) % columns * gridWidth / columns);
        errors[cell] = Math.max(errors[cell], error);
      }
    }
  }

  private static @Nullable StoredTensor valuesOf(@Nullable TensorEntry entry) {
    return entry != null
            && entry.content() instanceof TensorEntry.Elements elements
            && elements.keys() == null
        ? elements.values()
        : null;
  }
}
