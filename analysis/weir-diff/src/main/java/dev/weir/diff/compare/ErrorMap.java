package dev.weir.diff.compare;

import dev.weir.diff.source.TensorEntry;
import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Where in a tensor its mismatches lie: a grid of bounded size over its last axis and all its other
 * axes together. A long vector is folded into rows.
 */
public final class ErrorMap {
  private static final int MOST_DOWN = 64;
  private static final int MOST_ACROSS = 128;
  private static final int FOLD = 64;

  private final List<Long> shape;
  private final long rows;
  private final long columns;
  private final boolean folded;
  private final int down;
  private final int across;
  private final double[] errors;

  private ErrorMap(List<Long> shape, long length) {
    this.shape = shape;
    List<Long> axes = shape.stream().filter(size -> size > 1).toList();
    folded = axes.size() < 2 && length > FOLD;
    columns =
        folded
            ? Math.max(FOLD, Long.highestOneBit((long) Math.sqrt((double) length)) * 2)
            : axes.isEmpty() ? 1 : axes.getLast();
    rows = Math.ceilDiv(length, columns);
    down = (int) Math.min(rows, MOST_DOWN);
    across = (int) Math.min(columns, MOST_ACROSS);
    errors = new double[down * across];
  }

  /**
   * Reads both sides once more. There is none unless their elements were compared place by place.
   */
  public static Optional<ErrorMap> of(Difference difference) throws IOException {
    Difference.Figures figures = difference.outcome().figures();
    StoredTensor expected = valuesOf(difference.expected());
    StoredTensor actual = valuesOf(difference.actual());
    if (figures == null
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
          map.add(one.block, other.block, at, figures);
        }
      }
    }
    return Optional.of(map);
  }

  /** How many rows the tensor is seen as. */
  public long rows() {
    return rows;
  }

  /** How many columns. */
  public long columns() {
    return columns;
  }

  /** The grid's height. */
  public int down() {
    return down;
  }

  /** The grid's width. */
  public int across() {
    return across;
  }

  /** Whether a cell covers several elements. */
  public boolean isCoarse() {
    return down < rows || across < columns;
  }

  /**
   * The largest error of a cell's mismatches: 0 with none, and infinite where one side is not
   * finite.
   */
  public double error(int row, int column) {
    return errors[row * across + column];
  }

  /** The largest finite error. */
  public double largest() {
    return Arrays.stream(errors).filter(Double::isFinite).max().orElse(0);
  }

  /** Whether any cell's is infinite. */
  public boolean hasNonFinite() {
    return Arrays.stream(errors).anyMatch(Double::isInfinite);
  }

  /** A sentence on what the rows and columns are. */
  public String description() {
    long axes = shape.stream().filter(size -> size > 1).count();
    return "Shape "
        + shape
        + (folded
            ? ", in rows of " + columns + " elements."
            : axes > 2 ? ": the last axis across, and the others down, in row-major order." : ".");
  }

  private void add(
      ElementBlock expected, ElementBlock actual, long start, Difference.Figures figures) {
    for (int i = 0; i < expected.length; i++) {
      double error;
      if (expected.isFinite(i) && actual.isFinite(i)) {
        error = ElementMath.distance(expected, actual, i);
        error =
            error > figures.atol() + figures.rtol() * ElementMath.magnitude(expected, i)
                ? error
                : 0;
      } else {
        error = ElementMath.matchOddly(expected, actual, i) ? 0 : Double.POSITIVE_INFINITY;
      }
      if (error > 0) {
        int cell =
            (int)
                ((start + i) / columns * down / rows * across
                    + (start + i) % columns * across / columns);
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
