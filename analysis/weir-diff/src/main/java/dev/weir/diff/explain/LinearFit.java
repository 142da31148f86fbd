package dev.weir.diff.explain;

import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.Sketch;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Fits the difference {@code y - x} of two tensors, by least squares, with a multiple of {@code x}
 * or with a constant. Working on the difference keeps a small factor or offset from being lost to
 * cancellation.
 */
final class LinearFit {
  private final boolean fromElements;
  private long count;
  private double squaresOfX;
  private double squaresOfY;
  private double squaredError;
  private double errorTimesX;
  private double errorSum;

  private LinearFit(boolean fromElements) {
    this.fromElements = fromElements;
  }

  /**
   * Fits the elements, or the sketches if a tensor has only statistics. Empty unless the tensors
   * are real and finite, and have the same shape.
   */
  static Optional<LinearFit> of(@Nullable TensorEntry x, @Nullable TensorEntry y)
      throws IOException {
    TensorEntry.Numeric first = realValues(x);
    TensorEntry.Numeric second = realValues(y);
    if (first == null || second == null || !first.shape().equals(second.shape())) {
      return Optional.empty();
    }
    var fit =
        first instanceof TensorEntry.Elements own && second instanceof TensorEntry.Elements theirs
            ? ofElements(own.values(), theirs.values())
            : ofSketches(sketchOf(x), sketchOf(y));
    return Optional.of(fit).filter(each -> each.count > 0 && Double.isFinite(each.squaredError));
  }

  /** An entry's content, if it is one real tensor and not a table. */
  static TensorEntry.@Nullable Numeric realValues(@Nullable TensorEntry entry) {
    return switch (entry == null ? null : entry.content()) {
      case TensorEntry.Elements all when all.keys() == null && !all.type().isComplex() -> all;
      case TensorEntry.Statistics stored when !stored.type().isComplex() -> stored;
      case null, default -> null;
    };
  }

  /** The sketch of a real and finite tensor, if it has one or has its elements. */
  static @Nullable Sketch sketchOf(@Nullable TensorEntry entry) throws IOException {
    TensorEntry.Numeric values = realValues(entry);
    if (values == null) {
      return null;
    }
    var summary = values.statistics(_ -> {}).summary();
    return summary.nonFinite() != null && summary.nonFinite().all() > 0 ? null : summary.sketch();
  }

  /** The norm of the difference over that of {@code x}. */
  double relativeError() {
    return squaredError == 0 ? 0 : Math.sqrt(squaredError / squaresOfX);
  }

  /** The multiple of {@code x} that is nearest to {@code y}. */
  double factor() {
    return 1 + errorTimesX / squaresOfX;
  }

  /** The constant that is nearest to the difference. */
  double offset() {
    return errorSum / (double) count;
  }

  /** Whether {@code y} is that multiple of {@code x}, to within a fraction of its own norm. */
  boolean isMultiple(double tolerance) {
    return squaresOfY > 0 && factorResidual() <= tolerance * tolerance * squaresOfY;
  }

  /** Whether the factor leaves at most a fraction of the difference, and of {@code y}. */
  boolean factorExplains(double fraction) {
    return isMultiple(fraction) && factorResidual() < fraction * fraction * squaredError;
  }

  /** Whether the offset leaves at most a fraction of the difference. */
  boolean offsetExplains(double fraction) {
    double residual = squaredError - errorSum * offset();
    return fromElements && residual < fraction * fraction * squaredError;
  }

  /** Whether the tensors' norms are known to be further apart than a fraction of either. */
  boolean normsDiffer(double fraction) {
    return fromElements && Math.abs(Math.sqrt(squaresOfY / squaresOfX) - 1) > fraction;
  }

  /** Whether only {@code x} is all zeros. */
  boolean isOnlyXZero() {
    return squaresOfX == 0 && squaresOfY > 0;
  }

  /** Whether only {@code y} is all zeros. */
  boolean isOnlyYZero() {
    return squaresOfY == 0 && squaresOfX > 0;
  }

  private double factorResidual() {
    return squaredError - errorTimesX * (errorTimesX / squaresOfX);
  }

  private static LinearFit ofElements(StoredTensor x, StoredTensor y) throws IOException {
    var fit = new LinearFit(true);
    try (var xs = new TensorReader(x, 0, x.length());
        var ys = new TensorReader(y, 0, y.length())) {
      while (xs.advance() && ys.advance()) {
        for (int i = 0; i < xs.block.length; i++) {
          fit.add(xs.block.real(i), ys.block.real(i));
        }
      }
    }
    return fit;
  }

  private static LinearFit ofSketches(@Nullable Sketch x, @Nullable Sketch y) {
    var fit = new LinearFit(false);
    for (int i = 0; x != null && y != null && i < Sketch.SIZE; i++) {
      fit.add(x.sums().get(i), y.sums().get(i));
    }
    return fit;
  }

  private void add(double x, double y) {
    double error = y - x;
    count++;
    squaresOfX += x * x;
    squaresOfY += y * y;
    squaredError += error * error;
    errorTimesX += error * x;
    errorSum += error;
  }
}
