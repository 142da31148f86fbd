package dev.weir.diff.numerics;

import dev.weir.diff.Verdict;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Difference.Outcome;
import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.DataType;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Compares one pair of tensors: element by element if both have their elements, and otherwise by
 * their statistics. Thread-safe.
 */
public record PairComparer(Tolerance tolerance, OrderedExecutor executor, ReadProgress progress) {
  /**
   * Compares two entries, neither of which may be sharded or unreadable.
   *
   * @param noise the same tensor in another good run, whose error widens the tolerance
   */
  public Outcome compare(TensorEntry expected, TensorEntry actual, @Nullable TensorEntry noise)
      throws IOException {
    return compare(expected.numeric(), actual.numeric(), noise == null ? null : noise.numeric());
  }

  private Outcome compare(
      TensorEntry.Numeric expected, TensorEntry.Numeric actual, TensorEntry.@Nullable Numeric noise)
      throws IOException {
    if (actual instanceof TensorEntry.Incomplete(_, _, String reason)) {
      return Outcome.of(Verdict.DIFFERENT, "in the actual run " + reason);
    }
    if (expected instanceof TensorEntry.Incomplete(_, _, String reason)) {
      return Outcome.of(Verdict.DIFFERENT, "in the expected run " + reason);
    }
    if (!ElementComparer.haveComparableShapes(expected, actual)) {
      return Outcome.of(
          Verdict.DIFFERENT,
          "its shape is " + actual.shape() + ", and should be " + expected.shape());
    }
    TensorEntry.Numeric usableNoise =
        noise != null
                && !(noise instanceof TensorEntry.Incomplete)
                && ElementComparer.haveComparableShapes(expected, noise)
            ? noise
            : null;
    return expected instanceof TensorEntry.Elements one
            && actual instanceof TensorEntry.Elements other
        ? compareElements(one, other, usableNoise)
        : compareStatistics(expected, actual, usableNoise);
  }

  private Outcome compareElements(
      TensorEntry.Elements expected,
      TensorEntry.Elements actual,
      TensorEntry.@Nullable Numeric noise)
      throws IOException {
    double noiseLevel =
        noise instanceof TensorEntry.Elements elements
            ? new ElementComparer(expected, elements, executor, progress).maxAbsoluteError()
            : 0;
    return new ElementComparer(expected, actual, executor, progress).compare(tolerance, noiseLevel);
  }

  private Outcome compareStatistics(
      TensorEntry.Numeric expected, TensorEntry.Numeric actual, TensorEntry.@Nullable Numeric noise)
      throws IOException {
    boolean exact = tolerance instanceof Tolerance.Bits;
    boolean integral = expected.type().isIntegral() && actual.type().isIntegral();
    // Other tools compute the mean and the norm of integers in float32.
    DataType expectedType = integral ? DataType.FLOAT32 : expected.type();
    Tolerance forRounded = exact ? new Tolerance.ByType() : tolerance;
    boolean magnitudes = isOfMagnitudes(expected) || isOfMagnitudes(actual);
    return new StatisticsComparer(
            statistics(expected, magnitudes),
            statistics(actual, magnitudes),
            noise == null ? null : statistics(noise, magnitudes))
        .compare(forRounded.boundFor(expectedType, actual.type()), exact);
  }

  private TensorEntry.Statistics statistics(TensorEntry.Numeric tensor, boolean ofMagnitudes)
      throws IOException {
    TensorEntry.Statistics own = tensor.statistics(progress::advance);
    return ofMagnitudes ? MagnitudeStatistics.of(tensor, own) : own;
  }

  private static boolean isOfMagnitudes(TensorEntry.Numeric tensor) {
    return tensor instanceof TensorEntry.Statistics stored && stored.ofMagnitudes();
  }
}
