package dev.weir.diff.compare;

import dev.weir.tensor.data.ElementBlock;
import org.jspecify.annotations.Nullable;

/**
 * All that one reading shows. The absolute part of the tolerance is known only at its end, so it
 * finds the least that would do, and only tensors that need more are read again.
 */
final class ErrorStatistics implements PairedScan.Scan<ErrorStatistics> {
  private static final double TIE = 1 + 1.3e-6;

  final Moments moments = new Moments();

  // Over the places where both are finite.
  double maxAbs;
  double maxRel;
  @Nullable ElementPair largest;

  /** The most by which an error exceeds {@code rtol * |expected|}. */
  double excess;

  /** The places where one is not finite and the other does not match it. */
  long unmatched;

  /** The first place where both are NaN, or -1. */
  long firstNan = -1;

  /** Its moments are of no use, since floats could not hold the squares. */
  boolean spoiled;

  private final boolean quick;
  private final double rtol;
  private @Nullable VectorizedScan lanes;

  /** Without {@code quick} it is slower, and never {@link #spoiled}. */
  ErrorStatistics(double rtol, boolean quick) {
    this.quick = quick;
    this.rtol = rtol;
  }

  @Override
  public void add(ElementBlock expected, ElementBlock actual, long place) {
    if (quick
        && expected.length == ElementBlock.CAPACITY
        && expected.floats.length > 0
        && actual.floats.length > 0) {
      lanes = lanes == null ? new VectorizedScan(moments) : lanes;
      if (lanes.add(expected.floats, actual.floats)) {
        if (mayRaiseAMaximum(lanes, expected.floats)) {
          addOrdinary(expected, actual, place);
        }
        return;
      }
    }
    if (!moments.addQuickly(expected, actual)) {
      moments.addCarefully(expected, actual);
      addCarefully(expected, actual, place);
    } else if (!ElementMath.areAllSame(expected, actual)) {
      addOrdinary(expected, actual, place);
    }
  }

  @Override
  public void finish() {
    if (lanes != null) {
      lanes.flush();
      spoiled = lanes.spoiled;
      lanes = null;
    }
  }

  @Override
  public void merge(ErrorStatistics next) {
    moments.merge(next.moments);
    spoiled |= next.spoiled;
    largest = next.maxAbs > maxAbs ? next.largest : largest;
    maxAbs = Math.max(maxAbs, next.maxAbs);
    maxRel = Math.max(maxRel, next.maxRel);
    excess = Math.max(excess, next.excess);
    unmatched += next.unmatched;

    firstNan = firstNan < 0 ? next.firstNan : firstNan;
  }

  /**
   * Ties are common, so the two that decide nothing let an error pass that is within their
   * rounding.
   */
  private boolean mayRaiseAMaximum(VectorizedScan block, float[] expected) {
    return block.largest > (float) maxAbs
        || block.mayExceed(expected, maxRel * TIE, 0)
        || (maxRel * TIE * TIE > rtol && block.mayExceed(expected, rtol, excess));
  }

  private void addOrdinary(ElementBlock expected, ElementBlock actual, long place) {
    double[] one = expected.reals();
    double[] other = actual.reals();
    int end = expected.length;
    for (int i = next(one, other, 0, end); i < end; i = next(one, other, i + 1, end)) {
      addFinite(expected, actual, place, i);
    }
  }

  /** The next element that may raise a maximum. */
  private int next(double[] expected, double[] actual, int from, int to) {
    double abs = maxAbs;
    double rel = maxRel;
    double beyond = excess;
    double slope = rtol;
    int i = from;
    for (; i < to; i++) {
      double size = Math.abs(expected[i]);
      double error = Math.abs(actual[i] - expected[i]);
      if (error > abs || error > rel * size || error - slope * size > beyond) {
        break;
      }
    }
    return i;
  }

  private void addCarefully(ElementBlock expected, ElementBlock actual, long place) {
    for (int i = 0; i < expected.length; i++) {
      if (expected.isFinite(i) && actual.isFinite(i)) {
        addFinite(expected, actual, place, i);
      } else if (!ElementMath.matchOddly(expected, actual, i)) {
        unmatched++;
      } else if (firstNan < 0 && expected.isNan(i)) {
        firstNan = place + i;
      }
    }
  }

  private void addFinite(ElementBlock expected, ElementBlock actual, long place, int i) {
    double error = ElementMath.distance(expected, actual, i);
    double size = ElementMath.magnitude(expected, i);
    if (error > maxAbs) {
      maxAbs = error;
      largest = ElementPair.of(expected, actual, place, i);
    }
    if (size > 0 && error / size > maxRel) {
      maxRel = error / size;
    }
    if (error - rtol * size > excess) {
      excess = error - rtol * size;
    }
  }
}
