package dev.weir.diff.numerics;

import dev.weir.diff.Verdict;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Difference.ErrorMetrics;
import dev.weir.diff.result.Difference.Outcome;
import dev.weir.diff.result.QuantizationCheck;
import dev.weir.diff.set.TensorEntry;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Compares two tensors element by element. Tables are first joined by key. */
final class ElementComparer {
  private static final MathContext TWO_DIGITS_UP = new MathContext(2, RoundingMode.UP);

  private final TensorEntry.Elements expected;
  private final @Nullable KeyJoin join;
  private final @Nullable QuantizedPair quantized;
  private final PairedScan scan;
  private final boolean onlyOneHasKeys;

  /** The elements that make a pair different. */
  private record Mismatches(
      long count, @Nullable ElementPair worst, Difference.@Nullable AccuracyShares shares) {
    static final Mismatches NONE = new Mismatches(0, null, null);

    static Mismatches of(MismatchCounter counter, long length) {
      return counter.count == 0
          ? NONE
          : new Mismatches(
              counter.count,
              counter.worst,
              new Difference.AccuracyShares(
                  (double) (length - counter.beyondTenth) / (double) length,
                  (double) (length - counter.beyondHalf) / (double) length));
    }
  }

  /** Requires that the tensors {@link #haveComparableShapes}. */
  ElementComparer(
      TensorEntry.Elements expected,
      TensorEntry.Elements actual,
      OrderedExecutor executor,
      ReadProgress progress)
      throws IOException {
    this.expected = expected;
    onlyOneHasKeys = (expected.keys() == null) != (actual.keys() == null);
    join = areTables(expected, actual) ? KeyJoin.of(expected, actual) : null;
    quantized = join == null ? QuantizedPair.of(expected.values(), actual.values()) : null;
    if (join != null) {
      scan = new PairedScan(join.expected(), join.actual(), executor, progress);
    } else if (quantized != null) {
      scan = new PairedScan(quantized.expected(), quantized.actual(), executor, progress);
    } else {
      scan = new PairedScan(expected.values(), actual.values(), executor, progress);
    }
  }

  /** Whether two tensors have the same shape, or are tables whose rows have the same shape. */
  static boolean haveComparableShapes(TensorEntry.Numeric one, TensorEntry.Numeric other) {
    int skipped = areTables(one, other) ? 1 : 0;
    return one.shape()
        .subList(skipped, one.shape().size())
        .equals(other.shape().subList(skipped, other.shape().size()));
  }

  /**
   * The multiple of the error between two good runs that a third run is allowed. With few elements
   * that error is often small by chance, so the margin is wider.
   */
  static double noiseMargin(long elements) {
    return elements < 8 ? 16 : 4;
  }

  /** The largest error among the finite elements. */
  double maxAbsoluteError() throws IOException {
    scan.progress().expect(scan.expected().length());
    return scan.run(() -> new ErrorStatistics(0, true)).maxAbs;
  }

  /**
   * Compares the tensors.
   *
   * @param noiseLevel the largest error between two good runs, or zero
   */
  Outcome compare(Tolerance tolerance, double noiseLevel) throws IOException {
    double noise = noiseMargin(scan.expected().length()) * noiseLevel;
    if (quantized != null) {
      return compareQuantized(quantized, tolerance, noise);
    }
    Tolerance.Bound bound = tolerance.boundFor(scan.expected().type(), scan.actual().type());
    return byTolerance(tolerance, bound, measureErrors(bound.rtol()), noise, null);
  }

  /** The check is made with any tolerance, because the assessment needs it. */
  private Outcome compareQuantized(QuantizedPair pair, Tolerance tolerance, double noise)
      throws IOException {
    boolean byType = tolerance instanceof Tolerance.ByType;
    Tolerance.Bound bound =
        byType
            ? Tolerance.Bound.NONE
            : tolerance.boundFor(scan.expected().type(), scan.actual().type());
    if (pair.isAlike()) {
      // These are usually equal, and then their steps need not be decoded.
      ErrorStatistics errors = measureErrors(bound.rtol());
      if (errors.areEqual()) {
        return byTolerance(tolerance, bound, errors, noise, null);
      }
      scan.progress().expect(scan.expected().length());
    }
    QuantizedScan measured =
        scan.run(() -> new QuantizedScan(pair, new ErrorStatistics(bound.rtol(), true), noise));
    ErrorStatistics errors = withoutOverflow(measured.statistics, bound.rtol());
    var rule = new QuantizationRule(pair, measured.errors, errors.moments.expectedRms);
    QuantizationRule.Objection objection = errors.areEqual() ? null : rule.objection();
    QuantizationCheck check = errors.areEqual() ? null : rule.check(objection);
    if (!byType || pair.isAlike() || check == null) {
      return byTolerance(tolerance, bound, errors, noise, check);
    }
    var mismatches =
        objection == null
            ? Mismatches.NONE
            : new Mismatches(objection.elements().count, objection.elements().worst, null);
    return outcome(
        check.objection(),
        errors,
        metrics(errors, mismatches, 0, noise, errors.unmatched == 0),
        check);
  }

  private Outcome byTolerance(
      Tolerance tolerance,
      Tolerance.Bound bound,
      ErrorStatistics errors,
      double noise,
      @Nullable QuantizationCheck check)
      throws IOException {
    StoredTensor one = scan.expected();
    StoredTensor other = scan.actual();
    boolean bits = tolerance instanceof Tolerance.Bits;
    // A quantized tensor's bits are those of its values, which its dequantized copy has too.
    boolean otherType =
        bits
            && (one.isQuantized() == other.isQuantized()
                ? !one.typeName().equals(other.typeName())
                : one.type() != other.type());
    double atol =
        Math.min(Double.MAX_VALUE, Math.max(bound.absolute(errors.moments.expectedRms), noise));
    Mismatches mismatches = Mismatches.NONE;
    if (bits || errors.excess > atol || errors.unmatched > 0) {
      scan.progress().expect(one.length());
      mismatches =
          Mismatches.of(
              scan.run(() -> new MismatchCounter(bound.rtol(), atol, bits && !otherType)),
              one.length());
    }
    String reason =
        otherType
            ? "its type is " + other.typeName() + ", and should be " + one.typeName()
            : join == null ? null : join.unmatchedKeys();
    boolean toleranceCouldPass =
        reason == null
            && !bits
            && errors.unmatched == 0
            && !(one.type().isIntegral() && other.type().isIntegral());
    return outcome(
        reason, errors, metrics(errors, mismatches, bound.rtol(), atol, toleranceCouldPass), check);
  }

  private Outcome outcome(
      @Nullable String reason,
      ErrorStatistics errors,
      ErrorMetrics metrics,
      @Nullable QuantizationCheck check) {
    Verdict verdict =
        reason != null || metrics.mismatched() > 0
            ? Verdict.DIFFERENT
            : errors.maxAbs > 0 ? Verdict.CLOSE : Verdict.IDENTICAL;
    return new Outcome(
        verdict,
        reason,
        metrics,
        errors.firstNan < 0 ? null : indexOf(errors.firstNan),
        false,
        join != null && join.unmatchedKeys() != null,
        onlyOneHasKeys
            ? "only one side has keys, so they are not compared, and the rows pair by position"
            : null,
        check);
  }

  private ErrorStatistics measureErrors(double rtol) throws IOException {
    return withoutOverflow(scan.run(() -> new ErrorStatistics(rtol, true)), rtol);
  }

  private ErrorStatistics withoutOverflow(ErrorStatistics vectorized, double rtol)
      throws IOException {
    if (!vectorized.overflowed) {
      return vectorized;
    }
    scan.progress().expect(scan.expected().length());
    return scan.run(() -> new ErrorStatistics(rtol, false));
  }

  private ErrorMetrics metrics(
      ErrorStatistics errors,
      Mismatches mismatches,
      double rtol,
      double atol,
      boolean toleranceCouldPass)
      throws IOException {
    ElementPair element = mismatches.count > 0 ? mismatches.worst : errors.largest;
    return new ErrorMetrics(
        scan.expected().length(),
        mismatches.count,
        errors.unmatched > 0 ? Double.POSITIVE_INFINITY : errors.maxAbs,
        errors.unmatched > 0 ? Double.POSITIVE_INFINITY : errors.maxRel,
        errors.unmatched > 0 ? Double.NaN : errors.moments.cosine(),
        errors.unmatched > 0 ? Double.NaN : errors.moments.relativeError(),
        rtol,
        atol,
        toleranceCouldPass && Double.isFinite(errors.excess) ? roundedUp(errors.excess) : null,
        element == null ? null : worst(element),
        mismatches.shares);
  }

  private Difference.WorstElement worst(ElementPair element) throws IOException {
    List<Long> index = indexOf(element.flatIndex());
    StoredTensor keys = expected.keys();
    return new Difference.WorstElement(
        index,
        keys == null ? null : keys.at(index.getFirst()),
        element.expected(),
        element.actual());
  }

  /** Converts a flat index of the scan to an index into the expected tensor. */
  private List<Long> indexOf(long flatIndex) {
    var index = new ArrayList<>(Shapes.index(scan.expected().shape(), flatIndex));
    if (join != null) {
      index.set(0, (long) join.rows()[index.getFirst().intValue()]);
    }
    return quantized == null ? List.copyOf(index) : quantized.givenIndex(index);
  }

  private static double roundedUp(double value) {
    return new BigDecimal(value).round(TWO_DIGITS_UP).doubleValue();
  }

  private static boolean areTables(TensorEntry.Numeric one, TensorEntry.Numeric other) {
    return one instanceof TensorEntry.Elements first
        && other instanceof TensorEntry.Elements second
        && first.keys() != null
        && second.keys() != null;
  }
}
