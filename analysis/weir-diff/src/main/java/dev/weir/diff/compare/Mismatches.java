package dev.weir.diff.compare;

import dev.weir.tensor.data.ElementBlock;
import org.jspecify.annotations.Nullable;

/** Counts the elements that are beyond a tolerance, and finds the worst of them. */
final class Mismatches implements PairedScan.Scan<Mismatches> {
  long count;

  /** The first with the largest error. A NaN or an infinity that is not matched has the largest. */
  @Nullable ElementPair worst;

  // How many are off by more than 0.1% and 0.5% of what was expected.
  long beyondTenth;
  long beyondHalf;

  private final double rtol;
  private final double atol;
  private final boolean bits;
  private double worstError = -1;

  /** With {@code bits} the tensors have one type, and any other bit is a mismatch. */
  Mismatches(double rtol, double atol, boolean bits) {
    this.rtol = rtol;
    this.atol = atol;
    this.bits = bits;
  }

  @Override
  public void add(ElementBlock expected, ElementBlock actual, long place) {
    if (bits
        ? expected.bytes.mismatch(actual.bytes) < 0
        : ElementMath.areAllSame(expected, actual)) {
      return;
    }
    if (!bits
        && expected.plain
        && actual.plain
        && addQuickly(expected.reals(), actual.reals(), expected.length)) {
      return;
    }
    for (int i = 0; i < expected.length; i++) {
      boolean finite = expected.isFinite(i) && actual.isFinite(i);
      double size = finite ? ElementMath.magnitude(expected, i) : 0;
      double error =
          finite
              ? ElementMath.distance(expected, actual, i)
              : ElementMath.matchOddly(expected, actual, i) ? 0 : Double.POSITIVE_INFINITY;
      beyondTenth += error > 0.001 * size ? 1 : 0;
      beyondHalf += error > 0.005 * size ? 1 : 0;
      if (error > rtol * size + atol || (bits && !ElementMath.haveSameBits(expected, actual, i))) {
        count++;
        if (error > worstError) {
          worstError = error;
          worst = ElementPair.of(expected, actual, place, i);
        }
      }
    }
  }

  @Override
  public void merge(Mismatches next) {
    count += next.count;
    beyondTenth += next.beyondTenth;
    beyondHalf += next.beyondHalf;
    worst = next.worstError > worstError ? next.worst : worst;
    worstError = Math.max(worstError, next.worstError);
  }

  /**
   * Counts by sign bits, since a branch on noise is mispredicted half the time. It does nothing and
   * returns false if an element is not finite, or is the worst so far.
   */
  private boolean addQuickly(double[] expected, double[] actual, int length) {
    long beyond = 0;
    long tenth = 0;
    long half = 0;
    double tame = Math.min(worstError, Double.MAX_VALUE);
    for (int i = 0; i < length; i++) {
      double size = Math.abs(expected[i]);
      double error = Math.abs(actual[i] - expected[i]);
      double allowed = rtol * size + atol;
      if (!(error <= tame) && !(error <= allowed && error < Double.POSITIVE_INFINITY)) {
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
