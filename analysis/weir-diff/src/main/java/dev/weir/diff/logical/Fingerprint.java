package dev.weir.diff.logical;

import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.DifferenceEstimate;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Sketch;
import dev.weir.tensor.data.Summary;
import java.io.IOException;
import java.util.List;
import java.util.Objects;

/**
 * A tensor's shape and statistics, which are equal for equal tensors and tell how far apart others
 * are. So each of many replicas is read once, and none is held in memory.
 */
record Fingerprint(List<Long> shape, Summary summary) {
  /** The distance up to which two weights count as the same, one of them cast to bfloat16. */
  static final double SAME_WEIGHT = 0x1p-7;

  /** How much of a tensor a multiple of another may leave unexplained, as rounding does. */
  private static final double MAX_RESIDUAL = 0.05;

  /** Reads a tensor, which must have its elements or its statistics. */
  static Fingerprint of(TensorEntry.Numeric tensor) throws IOException {
    return new Fingerprint(tensor.shape(), tensor.statistics(_ -> {}).summary());
  }

  /** An estimate of the relative L2 error; infinite if the tensors cannot be set side by side. */
  double distanceFrom(Fingerprint reference) {
    if (equals(reference)) {
      return 0;
    }
    if (!shape.equals(reference.shape)) {
      return Double.POSITIVE_INFINITY;
    }
    return DifferenceEstimate.of(reference.summary, summary, Shapes.length(shape))
        .map(each -> each.norm() == 0 ? 0 : each.norm() / reference.norm())
        .orElse(Double.POSITIVE_INFINITY);
  }

  /** The factor by which it is a multiple of another tensor, or NaN if it is none. */
  double factorOver(Fingerprint reference) {
    Sketch own = summary.sketch();
    Sketch other = reference.summary.sketch();
    if (own == null || other == null || !shape.equals(reference.shape)) {
      return Double.NaN;
    }
    double factor = own.norm() / other.norm();
    return own.minus(other.times(factor)).norm() < MAX_RESIDUAL * own.norm() ? factor : Double.NaN;
  }

  /** Whether all its elements are equal, so that being equal to another tensor shows nothing. */
  boolean isConstant() {
    return Objects.equals(summary.min(), summary.max());
  }

  private double norm() {
    return Objects.requireNonNullElse(summary.norm(), Double.NaN);
  }
}
