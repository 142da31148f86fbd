package dev.weir.diff.judge;

import dev.weir.tensor.data.Block;
import org.jspecify.annotations.Nullable;

/**
 * All that one reading shows. The absolute part of the tolerance is known only at its end, so it
 * finds the least that would do, and only tensors that need more are read again.
 */
final class Errors implements Sweep.Scan<Errors> {
  final Moments moments = new Moments();

  // Over the places where both are finite.
  double maxAbs;
  double maxRel;
  @Nullable Spot largest;

  /** The most by which an error exceeds {@code rtol * |expected|}. */
  double excess;

  /** The places where one is not finite and the other does not match it. */
  long unmatched;

  /** The first place where both are NaN, or -1. */
  long firstNan = -1;

  private final double rtol;

  Errors(double rtol) {
    this.rtol = rtol;
  }

  @Override
  public void add(Block expected, Block actual, long place) {
    if (!moments.addQuickly(expected, actual)) {
      moments.addCarefully(expected, actual);
      addCarefully(expected, actual, place);
    } else if (!Elements.areAllSame(expected, actual)) {
      for (int i = next(expected.real, actual.real, 0, expected.length);
          i < expected.length;
          i = next(expected.real, actual.real, i + 1, expected.length)) {
        addFinite(expected, actual, place, i);
      }
    }
  }

  @Override
  public void merge(Errors next) {
    moments.merge(next.moments);
    largest = next.maxAbs > maxAbs ? next.largest : largest;
    maxAbs = Math.max(maxAbs, next.maxAbs);
    maxRel = Math.max(maxRel, next.maxRel);
    excess = Math.max(excess, next.excess);
    unmatched += next.unmatched;

    firstNan = firstNan < 0 ? next.firstNan : firstNan;
  }

  /** The next element that may raise a maximum. Few do, so this loop is most of the work. */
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

  private void addCarefully(Block expected, Block actual, long place) {
    for (int i = 0; i < expected.length; i++) {
      if (expected.isFinite(i) && actual.isFinite(i)) {
        addFinite(expected, actual, place, i);
      } else if (!Elements.matchOddly(expected, actual, i)) {
        unmatched++;
      } else if (firstNan < 0 && expected.isNan(i)) {
        firstNan = place + i;
      }
    }
  }

  private void addFinite(Block expected, Block actual, long place, int i) {
    double error = Elements.distance(expected, actual, i);
    double size = Elements.magnitude(expected, i);
    if (error > maxAbs) {
      maxAbs = error;
      largest = Spot.of(expected, actual, place, i);
    }
    if (size > 0 && error / size > maxRel) {
      maxRel = error / size;
    }
    if (error - rtol * size > excess) {
      excess = error - rtol * size;
    }
  }
}
