package dev.weir.diff.numerics;

import dev.weir.diff.Verdict;
import dev.weir.diff.result.Difference.Outcome;
import dev.weir.diff.set.TensorEntry.Statistics;
import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Scalar;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.Summary;
import java.util.List;
import java.util.function.DoubleUnaryOperator;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares two tensors of the same shape by their statistics. Each statistic may differ by as much
 * as it could if every element were within the tolerance. An instance makes one comparison.
 */
final class StatisticsComparer {
  /**
   * A sum of errors with random signs exceeds this multiple of their L2 norm less than once in
   * 10^7.
   */
  private static final double SIGNED_SUM_MARGIN = 6;

  private enum ChecksumMatch {
    SAME,
    DIFFERENT,
    UNKNOWN
  }

  private final Summary expected;
  private final Summary actual;
  private final @Nullable Summary noise;
  private final DataType type;
  private final boolean sameType;
  private final boolean integral;
  private final double length;
  private boolean equal = true;
  private boolean anyCompared;
  private @Nullable String violation;

  StatisticsComparer(Statistics one, Statistics other, @Nullable Statistics noise) {
    boolean counted = one.summary().nonFinite() != null && other.summary().nonFinite() != null;
    expected = counted ? one.summary() : includingNonFinite(one.summary());
    actual = counted ? other.summary() : includingNonFinite(other.summary());
    this.noise = noise == null ? null : noise.summary();
    type = one.type();
    sameType = one.type() == other.type();
    integral = one.type().isIntegral() && other.type().isIntegral();
    length = (double) Shapes.length(one.shape());
  }

  /**
   * Compares the statistics and the checksums.
   *
   * @param bound the tolerance for statistics that are rounded, which applies even to an exact
   *     comparison
   * @param exact whether any difference counts
   */
  Outcome compare(Tolerance.Bound bound, boolean exact) {
    if (length > 0) {
      compareStatistics(bound, areBitsTheSame());
    }
    ChecksumMatch checksums = checksums();
    String reason = violation;
    if (reason == null && exact && !sameType) {
      reason = "its type is not " + type;
    } else if (reason == null && checksums == ChecksumMatch.DIFFERENT) {
      // Without a signed sum, only the checksum can show that elements were permuted.
      boolean blind = equal && (expected.signedSum() == null || actual.signedSum() == null);
      reason = exact || blind || (integral && noise == null) ? "its checksum differs" : null;
    } else if (reason == null
        && exact
        && checksums == ChecksumMatch.UNKNOWN
        && !equal
        && areFromSameTool()) {
      reason = "its statistics are not equal";
    }
    if (reason == null && length > 0 && !anyCompared && checksums == ChecksumMatch.UNKNOWN) {
      return Outcome.of(
          Verdict.INCONCLUSIVE, "has no statistic and no checksum that both sides give");
    }
    boolean same =
        checksums == ChecksumMatch.SAME
            || (checksums == ChecksumMatch.UNKNOWN && (equal || (integral && noise == null)));
    return new Outcome(
        reason != null ? Verdict.DIFFERENT : same ? Verdict.IDENTICAL : Verdict.CLOSE,
        reason == null && checksums == ChecksumMatch.DIFFERENT
            ? "its checksum differs, and its statistics agree"
            : reason,
        null,
        hasNan(expected) && hasNan(actual) ? List.of() : null,
        reason == null && !areBitsTheSame() && length > 0,
        false,
        null);
  }

  private boolean areBitsTheSame() {
    return checksums() == ChecksumMatch.SAME
        && !String.valueOf(expected.checksum()).startsWith(Summary.XOR);
  }

  /** Whether the same tool summarized both tensors, so that equal tensors have equal statistics. */
  private boolean areFromSameTool() {
    return (expected.signedSum() == null) == (actual.signedSum() == null);
  }

  /**
   * If the bits are known to be equal, sums can differ only in how each tool computed them, and are
   * skipped.
   */
  private void compareStatistics(Tolerance.Bound bound, boolean sameBits) {
    Summary.NonFinite nonFinite = expected.nonFinite();
    Summary.NonFinite other = actual.nonFinite();
    if (nonFinite != null && other != null && !nonFinite.equals(other)) {
      violation = "it has %s, and should have %s".formatted(describe(other), describe(nonFinite));
    }
    double finite = Math.max(1, length - (double) (nonFinite == null ? 0 : nonFinite.all()));
    double rms = rms(finite);
    double atol = bound.absolute(rms);
    double typical = bound.rtol() * rms + atol;
    compareStatistic(
        "maximum", Summary::max, value -> integral ? 0 : bound.rtol() * value + atol, 1);
    compareStatistic(
        "minimum", Summary::min, value -> integral ? 0 : bound.rtol() * value + atol, 1);
    if (sameBits) {
      return;
    }
    compareStatistic("mean", Summary::sum, _ -> finite * typical, finite);
    // Other tools sum squares in the tensor's own type, which may overflow, and loses more
    // precision the longer the tensor is.
    boolean foreign = expected.signedSum() == null || actual.signedSum() == null;
    double slack = foreign ? Math.min(0.01, 1e-10 * length) : 0;
    if (!foreign || (isFinite(expected.norm()) && isFinite(actual.norm()))) {
      compareStatistic(
          "norm", each -> real(each.norm()), norm -> Math.sqrt(finite) * typical + slack * norm, 1);
    }
    if (checksumKind(expected).equals(checksumKind(actual))) {
      compareStatistic(
          "signed sum, which shows where each element lies,",
          each -> real(each.signedSum()),
          _ -> SIGNED_SUM_MARGIN * Math.sqrt(finite) * typical,
          1);
    }
  }

  /**
   * Compares one statistic.
   *
   * @param allowance maps the magnitude of the expected value to the allowed error
   * @param divisor scales the values in the message, so that a sum is shown as a mean
   */
  private void compareStatistic(
      String label,
      Function<Summary, @Nullable Scalar> statistic,
      DoubleUnaryOperator allowance,
      double divisor) {
    Scalar expectedValue = statistic.apply(expected);
    Scalar actualValue = statistic.apply(actual);
    if (expectedValue == null || actualValue == null) {
      return;
    }
    anyCompared = true;
    boolean bothIntegral =
        expectedValue instanceof Scalar.Integral && actualValue instanceof Scalar.Integral;
    Scalar noiseValue = noise == null ? null : statistic.apply(noise);
    double noiseLevel = noiseValue == null ? 0 : distance(expectedValue, noiseValue);
    double allowed =
        Math.max(
            bothIntegral && integral ? 0 : allowance.applyAsDouble(Math.abs(expectedValue.real())),
            Double.isFinite(noiseLevel) ? ElementComparer.noiseMargin(1) * noiseLevel : 0);
    double error = distance(expectedValue, actualValue);
    equal &= error == 0;
    if (violation == null && error != 0 && !(error <= allowed && Double.isFinite(error))) {
      violation =
          "its %s is %s, and should be %s"
              .formatted(label, text(actualValue, divisor), text(expectedValue, divisor));
    }
  }

  private String text(Scalar value, double divisor) {
    if (divisor == 1) {
      return value.text(type);
    }
    return value instanceof Scalar.Complex
        ? new Scalar.Complex(value.real() / divisor, value.imaginary() / divisor).text(type)
        : new Scalar.Real(value.real() / divisor).text(type);
  }

  /**
   * The expected tensor's RMS. If its norm overflowed, as one computed in float16 may, the extremes
   * give the scale.
   */
  private double rms(double count) {
    Double norm = expected.norm();
    if (norm != null && Double.isFinite(norm)) {
      return norm / Math.sqrt(count);
    }
    return Stream.of(
            expected.min(),
            expected.max(),
            actual.norm() == null ? null : new Scalar.Real(actual.norm() / Math.sqrt(count)))
        .mapToDouble(value -> value == null ? 0 : Math.abs(value.real()))
        .filter(Double::isFinite)
        .max()
        .orElse(0);
  }

  /** Checksums of different kinds are informative only if they match. */
  private ChecksumMatch checksums() {
    String one = expected.checksum();
    String other = actual.checksum();
    if (one == null || other == null || !sameType) {
      return ChecksumMatch.UNKNOWN;
    }
    if (one.substring(one.indexOf(':') + 1)
        .equalsIgnoreCase(other.substring(other.indexOf(':') + 1))) {
      return ChecksumMatch.SAME;
    }
    return checksumKind(expected).equals(checksumKind(actual))
        ? ChecksumMatch.DIFFERENT
        : ChecksumMatch.UNKNOWN;
  }

  private static String checksumKind(Summary summary) {
    return summary.checksum() == null ? "" : summary.checksum().replaceFirst(":.*", "");
  }

  private static double distance(Scalar one, Scalar other) {
    if (one instanceof Scalar.Integral first && other instanceof Scalar.Integral second) {
      return first.value().subtract(second.value()).abs().doubleValue();
    }
    return Math.hypot(gap(one.real(), other.real()), gap(one.imaginary(), other.imaginary()));
  }

  private static double gap(double one, double other) {
    return Double.compare(one, other) == 0 ? 0 : one - other;
  }

  /**
   * Converts statistics of the finite elements to those of a tool that includes NaNs and
   * infinities.
   */
  private static Summary includingNonFinite(Summary summary) {
    Summary.NonFinite nonFinite = summary.nonFinite();
    if (nonFinite == null || nonFinite.all() == 0) {
      return summary;
    }
    Scalar nan = new Scalar.Real(Double.NaN);
    Scalar below = new Scalar.Real(Double.NEGATIVE_INFINITY);
    Scalar above = new Scalar.Real(Double.POSITIVE_INFINITY);
    return new Summary(
        nonFinite.nan() > 0 ? nan : nonFinite.negative() > 0 ? below : summary.min(),
        nonFinite.nan() > 0 ? nan : nonFinite.positive() > 0 ? above : summary.max(),
        nonFinite.positive() == nonFinite.all()
            ? above
            : nonFinite.negative() == nonFinite.all() ? below : nan,
        nonFinite.nan() > 0 ? Double.NaN : Double.POSITIVE_INFINITY,
        null,
        null,
        summary.checksum());
  }

  private static boolean hasNan(Summary summary) {
    return summary.nonFinite() != null
        ? summary.nonFinite().nan() > 0
        : summary.max() != null && Double.isNaN(summary.max().real());
  }

  private static String describe(Summary.NonFinite nonFinite) {
    return "%s NaN, %s +Infinity and %s -Infinity"
        .formatted(nonFinite.nan(), nonFinite.positive(), nonFinite.negative());
  }

  private static boolean isFinite(@Nullable Double value) {
    return value != null && Double.isFinite(value);
  }

  private static @Nullable Scalar real(@Nullable Double value) {
    return value == null ? null : new Scalar.Real(value);
  }
}
