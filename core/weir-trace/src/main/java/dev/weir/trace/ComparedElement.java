package dev.weir.trace;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One element of an operator's result, beside the value that a float64 reference gave for it.
 *
 * @param result the position of its tensor among the call's outputs
 * @param error the distance between the two values, or 0 if the kernel's is as right as any
 * @param scale the magnitude that its round-off grows with, such as the sum of its terms'
 *     magnitudes
 * @param terms how many terms the longest sum behind it has
 * @param stores how often a right kernel may round a partial sum to the result's type
 * @param compute the coarsest floating type that a right kernel may compute it in, or null if it is
 *     an integer, a boolean or a value that an index selects
 */
public record ComparedElement(
    int result,
    List<Long> index,
    double actual,
    double expected,
    double error,
    double scale,
    long terms,
    long stores,
    @Nullable String compute) {
  /** Copies the index, and rejects an error or a scale that is negative or a NaN. */
  public ComparedElement {
    index = List.copyOf(index);
    if (!(error >= 0 && scale >= 0)) {
      throw new IllegalArgumentException("an element's `error` and `scale` must be at least 0");
    }
  }
}
