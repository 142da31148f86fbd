package dev.weir.diff.compare;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.Difference.Outcome;
import dev.weir.diff.source.TensorEntry.Statistics;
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
 * Judges two tensors of one shape by their statistics. Each figure may move as far as it could if
 * every element were within the tolerance.
 */
final class StatisticsComparer {
  /** Errors with signs at random add up to so many times their L2 norm less than once in 10^7. */
  private static final double PROBE_MARGIN = 6;

  private enum Checksums {
    SAME,
    OTHER,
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
  private boolean anyFigure;
  private @Nullable String beyond;

  StatisticsComparer(Statistics one, Statistics other, @Nullable Statistics noise) {
    boolean counted = one.summary().nonFinite() != null && other.summary().nonFinite() != null;
    expected = counted ? one.summary() : overAll(one.summary());
    actual = counted ? other.summary() : overAll(other.summary());
    this.noise = noise == null ? null : noise.summary();
    type = one.type();
    sameType = one.type() == other.type();
    integral = one.type().isIntegral() && other.type().isIntegral();
    length = (double) Shapes.length(one.shape());
  }

  /**
   * Compares them once.
   *
   * @param bound for the figures that are rounded, even where the elements are to be exact
   * @param exact whether any difference counts
   */
  Outcome judge(Tolerance.Bound bound, boolean exact) {
    if (length > 0) {
      compareFigures(bound, areBitsTheSame());
    }
    Checksums checksums = checksums();
    String reason = beyond;
    if (reason == null && exact && !sameType) {
      reason = "its type is not " + type;
    } else if (reason == null && checksums == Checksums.OTHER) {
      // With no probe, elements that changed places would show in nothing else.
      boolean blind = equal && (expected.probe() == null || actual.probe() == null);
      reason = exact || blind || (integral && noise == null) ? "its checksum differs" : null;
    } else if (reason == null
        && exact
        && checksums == Checksums.UNKNOWN
        && !equal
        && isLikeForLike()) {
      reason = "its statistics are not equal";
    }
    if (reason == null && length > 0 && !anyFigure && checksums == Checksums.UNKNOWN) {
      return Outcome.of(
          Verdict.INCONCLUSIVE, "has no statistic and no checksum that both sides give");
    }
    boolean same =
        checksums == Checksums.SAME
            || (checksums == Checksums.UNKNOWN && (equal || (integral && noise == null)));
    return new Outcome(
        reason != null ? Verdict.DIFFERENT : same ? Verdict.IDENTICAL : Verdict.CLOSE,
        reason == null && checksums == Checksums.OTHER
            ? "its checksum differs, and its statistics agree"
            : reason,
        null,
        hasNan(expected) && hasNan(actual) ? List.of() : null,
        reason == null && !areBitsTheSame() && length > 0,
        null);
  }

  private boolean areBitsTheSame() {
    return checksums() == Checksums.SAME
        && !String.valueOf(expected.checksum()).startsWith(Summary.XOR);
  }

  /** Whether one tool summed both up, so that equal tensors have equal figures. */
  private boolean isLikeForLike() {
    return (expected.probe() == null) == (actual.probe() == null);
  }

  /** Where the bits are known to be the same, sums can differ only by who took them. */
  private void compareFigures(Tolerance.Bound bound, boolean sameBits) {
    Summary.NonFinite odd = expected.nonFinite();
    Summary.NonFinite other = actual.nonFinite();
    if (odd != null && other != null && !odd.equals(other)) {
      beyond = "it has %s, and should have %s".formatted(describe(other), describe(odd));
    }
    double finite = Math.max(1, length - (double) (odd == null ? 0 : odd.all()));
    double rms = rms(finite);
    double atol = bound.absolute(rms);
    double typical = bound.rtol() * rms + atol;
    compare("maximum", Summary::max, value -> integral ? 0 : bound.rtol() * value + atol, 1);
    compare("minimum", Summary::min, value -> integral ? 0 : bound.rtol() * value + atol, 1);
    if (sameBits) {
      return;
    }
    compare("mean", Summary::sum, _ -> finite * typical, finite);
    // Other tools sum squares in the tensor's own type, which overflows, or loses more the longer
    // it is.
    boolean foreign = expected.probe() == null || actual.probe() == null;
    double slack = foreign ? Math.min(0.01, 1e-10 * length) : 0;
    if (!foreign || (isFinite(expected.norm()) && isFinite(actual.norm()))) {
      compare(
          "norm", each -> real(each.norm()), norm -> Math.sqrt(finite) * typical + slack * norm, 1);
    }
    if (kindOf(expected).equals(kindOf(actual))) {
      compare(
          "signed sum, which shows where each element lies,",
          each -> real(each.probe()),
          _ -> PROBE_MARGIN * Math.sqrt(finite) * typical,
          1);
    }
  }

  /** The allowance is by the expected figure's magnitude. The figure is shown over a divisor. */
  private void compare(
      String label,
      Function<Summary, @Nullable Scalar> figure,
      DoubleUnaryOperator allowance,
      double divisor) {
    Scalar wanted = figure.apply(expected);
    Scalar given = figure.apply(actual);
    if (wanted == null || given == null) {
      return;
    }
    anyFigure = true;
    boolean whole = wanted instanceof Scalar.Whole && given instanceof Scalar.Whole;
    Scalar good = noise == null ? null : figure.apply(noise);
    double spread = good == null ? 0 : distance(wanted, good);
    double allowed =
        Math.max(
            whole && integral ? 0 : allowance.applyAsDouble(Math.abs(wanted.real())),
            Double.isFinite(spread) ? ElementComparer.noiseMargin(1) * spread : 0);
    double error = distance(wanted, given);
    equal &= error == 0;
    if (beyond == null && error != 0 && !(error <= allowed && Double.isFinite(error))) {
      beyond =
          "its %s is %s, and should be %s"
              .formatted(label, text(given, divisor), text(wanted, divisor));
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

  /** A norm that was taken in float16 may have overflowed, and then the extremes give the scale. */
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

  /** Between checksums of two kinds, only a match says anything. */
  private Checksums checksums() {
    String one = expected.checksum();
    String other = actual.checksum();
    if (one == null || other == null || !sameType) {
      return Checksums.UNKNOWN;
    }
    if (one.substring(one.indexOf(':') + 1)
        .equalsIgnoreCase(other.substring(other.indexOf(':') + 1))) {
      return Checksums.SAME;
    }
    return kindOf(expected).equals(kindOf(actual)) ? Checksums.OTHER : Checksums.UNKNOWN;
  }

  private static String kindOf(Summary summary) {
    return summary.checksum() == null ? "" : summary.checksum().replaceFirst(":.*", "");
  }

  private static double distance(Scalar one, Scalar other) {
    if (one instanceof Scalar.Whole first && other instanceof Scalar.Whole second) {
      return first.value().subtract(second.value()).abs().doubleValue();
    }
    return Math.hypot(gap(one.real(), other.real()), gap(one.imaginary(), other.imaginary()));
  }

  private static double gap(double one, double other) {
    return Double.compare(one, other) == 0 ? 0 : one - other;
  }

  /** The figures as a tool has them that does not leave out what is not finite. */
  private static Summary overAll(Summary summary) {
    Summary.NonFinite odd = summary.nonFinite();
    if (odd == null || odd.all() == 0) {
      return summary;
    }
    Scalar nan = new Scalar.Real(Double.NaN);
    Scalar below = new Scalar.Real(Double.NEGATIVE_INFINITY);
    Scalar above = new Scalar.Real(Double.POSITIVE_INFINITY);
    return new Summary(
        odd.nan() > 0 ? nan : odd.negative() > 0 ? below : summary.min(),
        odd.nan() > 0 ? nan : odd.positive() > 0 ? above : summary.max(),
        odd.positive() == odd.all() ? above : odd.negative() == odd.all() ? below : nan,
        odd.nan() > 0 ? Double.NaN : Double.POSITIVE_INFINITY,
        null,
        null,
        summary.checksum());
  }

  private static boolean hasNan(Summary summary) {
    return summary.nonFinite() != null
        ? summary.nonFinite().nan() > 0
        : summary.max() != null && Double.isNaN(summary.max().real());
  }

  private static String describe(Summary.NonFinite odd) {
    return "%s NaN, %s +Infinity and %s -Infinity"
        .formatted(odd.nan(), odd.positive(), odd.negative());
  }

  private static boolean isFinite(@Nullable Double value) {
    return value != null && Double.isFinite(value);
  }

  private static @Nullable Scalar real(@Nullable Double value) {
    return value == null ? null : new Scalar.Real(value);
  }
}
