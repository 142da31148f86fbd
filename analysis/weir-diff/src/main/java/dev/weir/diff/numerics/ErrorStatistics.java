package dev.weir.diff.numerics;

import dev.weir.tensor.data.ElementBlock;
import org.jspecify.annotations.Nullable;

/**
 * Accumulates the errors of two tensors in one pass. The absolute tolerance depends on the expected
 * tensor's RMS, which is known only at the end. So this finds the smallest absolute tolerance that
 * would pass, and only a tensor that needs more than its own is read a second time.
 */
final class ErrorStatistics implements PairedScan.Accumulator<ErrorStatistics> {
  private static final double TIE_MARGIN = 1 + 1.3e-6;

  final Moments moments = new Moments();

  // Over the elements that are finite in both tensors.
  double maxAbs;
  double maxRel;
  @Nullable ElementPair largest;

  /** The most by which an error exceeds {@code rtol * |expected|}. */
  double excess;

  /** The number of NaNs and infinities that the other tensor does not match. */
  long unmatched;

  /** The first flat index at which both tensors are NaN, or -1. */
  long firstNan = -1;

  /** A square overflowed a float, so the moments are invalid. */
  boolean overflowed;

  private final boolean vectorize;
  private final double rtol;
  private @Nullable VectorizedScan vectorized;

  /** Without {@code vectorize} the scan is slower, but never {@link #overflowed}. */
  ErrorStatistics(double rtol, boolean vectorize) {
    this.vectorize = vectorize;
    this.rtol = rtol;
  }

  @Override
  public void add(ElementBlock expected, ElementBlock actual, long start) {
    if (vectorize
        && expected.length == ElementBlock.CAPACITY
        && expected.floats.length > 0
        && actual.floats.length > 0) {
      vectorized = vectorized == null ? new VectorizedScan(moments) : vectorized;
      if (vectorized.tryAdd(expected.floats, actual.floats)) {
        if (mayRaiseAMaximum(vectorized, expected.floats)) {
          addFiniteBlock(expected, actual, start);
        }
        return;
      }
    }
    if (!moments.tryAddUnscaled(expected, actual)) {
      moments.addScaled(expected, actual);
      addAnyBlock(expected, actual, start);
    } else if (!ElementMath.areAllSame(expected, actual)) {
      addFiniteBlock(expected, actual, start);
    }
  }

  @Override
  public void finish() {
    if (vectorized != null) {
      vectorized.flush();
      overflowed = vectorized.overflowed;
      vectorized = null;
    }
  }

  @Override
  public void merge(ErrorStatistics next) {
    moments.merge(next.moments);
    overflowed |= next.overflowed;
    largest = next.maxAbs > maxAbs ? next.largest : largest;
    maxAbs = Math.max(maxAbs, next.maxAbs);
    maxRel = Math.max(maxRel, next.maxRel);
    excess = Math.max(excess, next.excess);
    unmatched += next.unmatched;

    firstNan = firstNan < 0 ? next.firstNan : firstNan;
  }

  boolean areEqual() {
    return maxAbs == 0 && unmatched == 0;
  }

  /**
   * Whether the block needs the exact scan. Ties are common, so the two maxima that decide no
   * verdict ignore an increase that is within float rounding.
   */
  private boolean mayRaiseAMaximum(VectorizedScan block, float[] expected) {
    return block.maxError > (float) maxAbs
        || block.mayExceed(expected, maxRel * TIE_MARGIN, 0)
        || (maxRel * TIE_MARGIN * TIE_MARGIN > rtol && block.mayExceed(expected, rtol, excess));
  }

  private void addFiniteBlock(ElementBlock expected, ElementBlock actual, long start) {
    double[] one = expected.reals();
    double[] other = actual.reals();
    int end = expected.length;
    for (int i = nextCandidate(one, other, 0, end);
        i < end;
        i = nextCandidate(one, other, i + 1, end)) {
      addFiniteElement(expected, actual, start, i);
    }
  }

  /** The index of the next element that may raise a maximum. */
  private int nextCandidate(double[] expected, double[] actual, int from, int to) {
    double abs = maxAbs;
    double rel = maxRel;
    double maxExcess = excess;
    double slope = rtol;
    int i = from;
    for (; i < to; i++) {
      double size = Math.abs(expected[i]);
      double error = Math.abs(actual[i] - expected[i]);
      if (error > abs || error > rel * size || error - slope * size > maxExcess) {
        break;
      }
    }
    return i;
  }

  private void addAnyBlock(ElementBlock expected, ElementBlock actual, long start) {
    for (int i = 0; i < expected.length; i++) {
      if (expected.isFinite(i) && actual.isFinite(i)) {
        addFiniteElement(expected, actual, start, i);
      } else if (!ElementMath.nonFiniteMatch(expected, actual, i)) {
        unmatched++;
      } else if (firstNan < 0 && expected.isNan(i)) {
        firstNan = start + i;
      }
    }
  }

  private void addFiniteElement(ElementBlock expected, ElementBlock actual, long start, int i) {
    double error = ElementMath.distance(expected, actual, i);
    double size = ElementMath.magnitude(expected, i);
    if (error > maxAbs) {
      maxAbs = error;
      largest = ElementPair.of(expected, actual, start, i);
    }
    if (size > 0 && error / size > maxRel) {
      maxRel = error / size;
    }
    if (error - rtol * size > excess) {
      excess = error - rtol * size;
    }
  }
}
