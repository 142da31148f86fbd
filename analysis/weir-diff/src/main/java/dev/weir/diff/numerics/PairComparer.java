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
    TensorEntry.Numeric one = expected.numeric();
    TensorEntry.Numeric other = actual.numeric();
    // In a run, a float8 tensor also has the error of whatever computed it.
    boolean inFile = expected.position().step() == null;
    return compare(
        inFile ? asCastOf(other, one) : one,
        inFile ? asCastOf(one, other) : other,
        noise == null ? null : noise.numeric());
  }

  /** A fnuz tensor that has a wider source is judged by its steps. Any other stays as it is. */
  private static TensorEntry.Numeric asCastOf(
      TensorEntry.Numeric source, TensorEntry.Numeric tensor) {
    DataType type = tensor.type();
    return (type == DataType.FLOAT8_E4M3FNUZ || type == DataType.FLOAT8_E5M2FNUZ)
            && source.type().bytes() > 1
            && source instanceof TensorEntry.Elements
            && tensor instanceof TensorEntry.Elements elements
            && elements.keys() == null
        ? new TensorEntry.Elements(QuantizedPair.withUnitScale(elements.values()), null)
        : tensor;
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
