package dev.weir.diff.compare;

import dev.weir.diff.Verdict;
import dev.weir.diff.compare.Difference.Figures;
import dev.weir.diff.compare.Difference.Outcome;
import dev.weir.diff.source.TensorEntry;
import dev.weir.tensor.data.Shapes;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Judges two tensors whose elements are at hand. */
final class ElementComparer {
  private static final MathContext TWO_DIGITS_UP = new MathContext(2, RoundingMode.UP);

  private final TensorEntry.Elements expected;
  private final @Nullable KeyJoin join;
  private final PairedScan sweep;
  private final boolean oneHasKeys;

  /** They {@link #fit}. */
  ElementComparer(
      TensorEntry.Elements expected,
      TensorEntry.Elements actual,
      OrderedExecutor workers,
      ReadProgress progress)
      throws IOException {
    this.expected = expected;
    oneHasKeys = (expected.keys() == null) != (actual.keys() == null);
    join = areTables(expected, actual) ? KeyJoin.of(expected, actual) : null;
    sweep =
        join == null
            ? new PairedScan(expected.values(), actual.values(), workers, progress)
            : new PairedScan(join.expected(), join.actual(), workers, progress);
  }

  /** Whether they have one shape, or are tables whose rows do. */
  static boolean fit(TensorEntry.Known one, TensorEntry.Known other) {
    int skipped = areTables(one, other) ? 1 : 0;
    return one.shape()
        .subList(skipped, one.shape().size())
        .equals(other.shape().subList(skipped, other.shape().size()));
  }

  /**
   * How many times two good runs' distance a third may be off. With few elements that distance is
   * often small by luck.
   */
  static double noiseMargin(long elements) {
    return elements < 8 ? 16 : 4;
  }

  /** The largest error among the finite elements. */
  double spread() throws IOException {
    sweep.progress().expect(sweep.expected().length());
    return sweep.run(() -> new ErrorStatistics(0, true)).maxAbs;
  }

  /** Takes the spread between two good runs, or zero. */
  Outcome judge(Tolerance tolerance, double spread) throws IOException {
    StoredTensor one = sweep.expected();
    StoredTensor other = sweep.actual();
    Tolerance.Bound bound = tolerance.between(one.type(), other.type());
    boolean bits = tolerance instanceof Tolerance.Bits;
    boolean otherType = bits && one.type() != other.type();
    ErrorStatistics errors = errors(bound.rtol());
    double atol =
        Math.min(
            Double.MAX_VALUE,
            Math.max(
                bound.absolute(errors.moments.expectedRms), noiseMargin(one.length()) * spread));
    var mismatches = new Mismatches(bound.rtol(), atol, bits && !otherType);
    if (bits || errors.excess > atol || errors.unmatched > 0) {
      sweep.progress().expect(one.length());
      mismatches = sweep.run(() -> new Mismatches(bound.rtol(), atol, bits && !otherType));
    }
    String reason =
        otherType
            ? "its type is " + other.type() + ", and should be " + one.type()
            : join == null ? null : join.oddKeys();
    Verdict verdict =
        reason != null || mismatches.count > 0
            ? Verdict.DIFFERENT
            : errors.maxAbs > 0 ? Verdict.CLOSE : Verdict.IDENTICAL;
    boolean curable =
        reason == null
            && !bits
            && errors.unmatched == 0
            && !(one.type().isIntegral() && other.type().isIntegral());
    return new Outcome(
        verdict,
        reason,
        figures(errors, mismatches, bound.rtol(), atol, curable),
        errors.firstNan < 0 ? null : indexOf(errors.firstNan),
        false,
        oneHasKeys
            ? "only one side has keys, so they are not compared, and the rows pair by position"
            : null);
  }

  private ErrorStatistics errors(double rtol) throws IOException {
    ErrorStatistics quick = sweep.run(() -> new ErrorStatistics(rtol, true));
    if (!quick.spoiled) {
      return quick;
    }
    sweep.progress().expect(sweep.expected().length());
    return sweep.run(() -> new ErrorStatistics(rtol, false));
  }

  private Figures figures(
      ErrorStatistics errors, Mismatches mismatches, double rtol, double atol, boolean curable)
      throws IOException {
    long length = sweep.expected().length();
    ElementPair spot = mismatches.count > 0 ? mismatches.worst : errors.largest;
    return new Figures(
        length,
        mismatches.count,
        errors.unmatched > 0 ? Double.POSITIVE_INFINITY : errors.maxAbs,
        errors.unmatched > 0 ? Double.POSITIVE_INFINITY : errors.maxRel,
        errors.unmatched > 0 ? Double.NaN : errors.moments.cosine(),
        errors.unmatched > 0 ? Double.NaN : errors.moments.relativeError(),
        rtol,
        atol,
        curable && Double.isFinite(errors.excess) ? roundedUp(errors.excess) : null,
        spot == null ? null : worst(spot),
        mismatches.count == 0
            ? null
            : new Difference.Shares(
                (double) (length - mismatches.beyondTenth) / (double) length,
                (double) (length - mismatches.beyondHalf) / (double) length));
  }

  private Difference.Worst worst(ElementPair spot) throws IOException {
    List<Long> index = indexOf(spot.place());
    StoredTensor keys = expected.keys();
    return new Difference.Worst(
        index, keys == null ? null : keys.at(index.getFirst()), spot.expected(), spot.actual());
  }

  /** In the expected tensor. */
  private List<Long> indexOf(long place) {
    var index = new ArrayList<>(Shapes.index(sweep.expected().shape(), place));
    if (join != null) {
      index.set(0, (long) join.rows()[index.getFirst().intValue()]);
    }
    return List.copyOf(index);
  }

  private static double roundedUp(double value) {
    return new BigDecimal(value).round(TWO_DIGITS_UP).doubleValue();
  }

  private static boolean areTables(TensorEntry.Known one, TensorEntry.Known other) {
    return one instanceof TensorEntry.Elements first
        && other instanceof TensorEntry.Elements second
        && first.keys() != null
        && second.keys() != null;
  }
}
