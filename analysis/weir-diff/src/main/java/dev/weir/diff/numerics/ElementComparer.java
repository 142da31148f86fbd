package dev.weir.diff.numerics;

import dev.weir.diff.Verdict;
import dev.weir.diff.parallel.OrderedExecutor;
import dev.weir.diff.parallel.ReadProgress;
import dev.weir.diff.result.Difference;
import dev.weir.diff.result.Difference.ErrorMetrics;
import dev.weir.diff.result.Difference.Outcome;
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
  private final PairedScan scan;
  private final boolean onlyOneHasKeys;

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
    scan =
        join == null
            ? new PairedScan(expected.values(), actual.values(), executor, progress)
            : new PairedScan(join.expected(), join.actual(), executor, progress);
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
    StoredTensor one = scan.expected();
    StoredTensor other = scan.actual();
    Tolerance.Bound bound = tolerance.boundFor(one.type(), other.type());
    boolean bits = tolerance instanceof Tolerance.Bits;
    boolean otherType = bits && one.type() != other.type();
    ErrorStatistics errors = measureErrors(bound.rtol());
    double atol =
        Math.min(
            Double.MAX_VALUE,
            Math.max(
                bound.absolute(errors.moments.expectedRms),
                noiseMargin(one.length()) * noiseLevel));
    var mismatches = new MismatchCounter(bound.rtol(), atol, bits && !otherType);
    if (bits || errors.excess > atol || errors.unmatched > 0) {
      scan.progress().expect(one.length());
      mismatches = scan.run(() -> new MismatchCounter(bound.rtol(), atol, bits && !otherType));
    }
    String reason =
        otherType
            ? "its type is " + other.type() + ", and should be " + one.type()
            : join == null ? null : join.unmatchedKeys();
    Verdict verdict =
        reason != null || mismatches.count > 0
            ? Verdict.DIFFERENT
            : errors.maxAbs > 0 ? Verdict.CLOSE : Verdict.IDENTICAL;
    boolean toleranceCouldPass =
        reason == null
            && !bits
            && errors.unmatched == 0
            && !(one.type().isIntegral() && other.type().isIntegral());
    return new Outcome(
        verdict,
        reason,
        metrics(errors, mismatches, bound.rtol(), atol, toleranceCouldPass),
        errors.firstNan < 0 ? null : indexOf(errors.firstNan),
        false,
        join != null && join.unmatchedKeys() != null,
        onlyOneHasKeys
            ? "only one side has keys, so they are not compared, and the rows pair by position"
            : null);
  }

  private ErrorStatistics measureErrors(double rtol) throws IOException {
    ErrorStatistics vectorized = scan.run(() -> new ErrorStatistics(rtol, true));
    if (!vectorized.overflowed) {
      return vectorized;
    }
    scan.progress().expect(scan.expected().length());
    return scan.run(() -> new ErrorStatistics(rtol, false));
  }

  private ErrorMetrics metrics(
      ErrorStatistics errors,
      MismatchCounter mismatches,
      double rtol,
      double atol,
      boolean toleranceCouldPass)
      throws IOException {
    long length = scan.expected().length();
    ElementPair element = mismatches.count > 0 ? mismatches.worst : errors.largest;
    return new ErrorMetrics(
        length,
        mismatches.count,
        errors.unmatched > 0 ? Double.POSITIVE_INFINITY : errors.maxAbs,
        errors.unmatched > 0 ? Double.POSITIVE_INFINITY : errors.maxRel,
        errors.unmatched > 0 ? Double.NaN : errors.moments.cosine(),
        errors.unmatched > 0 ? Double.NaN : errors.moments.relativeError(),
        rtol,
        atol,
        toleranceCouldPass && Double.isFinite(errors.excess) ? roundedUp(errors.excess) : null,
        element == null ? null : worst(element),
        mismatches.count == 0
            ? null
            : new Difference.AccuracyShares(
                (double) (length - mismatches.beyondTenth) / (double) length,
                (double) (length - mismatches.beyondHalf) / (double) length));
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
    return List.copyOf(index);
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
