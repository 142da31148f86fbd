package dev.weir.diff.numerics;

import dev.weir.tensor.data.ElementBlock;
import org.jspecify.annotations.Nullable;

/** Counts the elements that are beyond a tolerance, and finds the worst of them. */
final class MismatchCounter implements PairedScan.Accumulator<MismatchCounter> {
  long count;

  /**
   * The first mismatch with the largest error. An unmatched NaN or infinity has an infinite error.
   */
  @Nullable ElementPair worst;

  // The numbers of elements whose relative error exceeds 0.1% and 0.5%.
  long beyondTenth;
  long beyondHalf;

  private final double rtol;
  private final double atol;
  private final boolean bits;
  private double worstError = -1;

  /**
   * With {@code bits}, the tensors must have the same type, and any differing bit is a mismatch.
   */
  MismatchCounter(double rtol, double atol, boolean bits) {
    this.rtol = rtol;
    this.atol = atol;
    this.bits = bits;
  }

  @Override
  public void add(ElementBlock expected, ElementBlock actual, long start) {
    if (bits
        ? expected.bytes.mismatch(actual.bytes) < 0
        : ElementMath.areAllSame(expected, actual)) {
      return;
    }
    if (!bits
        && expected.realOnly
        && actual.realOnly
        && tryAddBranchless(expected.reals(), actual.reals(), expected.length)) {
      return;
    }
    for (int i = 0; i < expected.length; i++) {
      boolean finite = expected.isFinite(i) && actual.isFinite(i);
      double size = finite ? ElementMath.magnitude(expected, i) : 0;
      double error =
          finite
              ? ElementMath.distance(expected, actual, i)
              : ElementMath.nonFiniteMatch(expected, actual, i) ? 0 : Double.POSITIVE_INFINITY;
      beyondTenth += error > 0.001 * size ? 1 : 0;
      beyondHalf += error > 0.005 * size ? 1 : 0;
      if (error > rtol * size + atol || (bits && !ElementMath.haveSameBits(expected, actual, i))) {
        count++;
        if (error > worstError) {
          worstError = error;
          worst = ElementPair.of(expected, actual, start, i);
        }
      }
    }
  }

  @Override
  public void merge(MismatchCounter next) {
    count += next.count;
    beyondTenth += next.beyondTenth;
    beyondHalf += next.beyondHalf;
    worst = next.worstError > worstError ? next.worst : worst;
    worstError = Math.max(worstError, next.worstError);
  }

  /**
   * Counts with sign bits, because a branch on noise is mispredicted half the time. Returns false,
   * with no effect, if an element is not finite or is the worst so far.
   */
  private boolean tryAddBranchless(double[] expected, double[] actual, int length) {
    long beyond = 0;
    long tenth = 0;
    long half = 0;
    double knownWorst = Math.min(worstError, Double.MAX_VALUE);
    for (int i = 0; i < length; i++) {
      double size = Math.abs(expected[i]);
      double error = Math.abs(actual[i] - expected[i]);
      double allowed = rtol * size + atol;
      if (!(error <= knownWorst) && !(error <= allowed && error < Double.POSITIVE_INFINITY)) {
        return false;
      }
      beyond += Double.doubleToRawLongBits(allowed - error) >>> 63;
      tenth += Double.doubleToRawLongBits(0.001 * size - error) >>> 63;
      half += Double.doubleToRawLongBits(0.005 * size - error) >>> 63;
    }
    count += beyond;
    beyondTenth += tenth;
    beyondHalf += half;
    return true;
  }
}
