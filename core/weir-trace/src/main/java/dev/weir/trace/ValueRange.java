package dev.weir.trace;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The smallest and the largest element of an operator's argument or result. Both are NaN if any
 * element is.
 *
 * @param name the parameter's name, where the producer knows it
 * @param dtype the elements' type, such as {@code float32}, or null for a plain number
 * @param shape empty for a single value
 */
public record ValueRange(
    @Nullable String name, @Nullable String dtype, List<Long> shape, double min, double max) {
  /** Copies the shape. */
  public ValueRange {
    shape = List.copyOf(shape);
  }

  /** A value whose elements were not measured. */
  public static ValueRange unmeasured(
      @Nullable String name, @Nullable String dtype, List<Long> shape) {
    return new ValueRange(name, dtype, shape, Double.POSITIVE_INFINITY, Double.NEGATIVE_INFINITY);
  }

  /** Whether its bounds are known. */
  public boolean isMeasured() {
    return hasNan() || min <= max;
  }

  /** Whether an element is a NaN. */
  public boolean hasNan() {
    return Double.isNaN(min) || Double.isNaN(max);
  }

  /** Whether no element is a NaN or an infinity. */
  public boolean isFinite() {
    return Double.isFinite(min) && Double.isFinite(max);
  }
}
