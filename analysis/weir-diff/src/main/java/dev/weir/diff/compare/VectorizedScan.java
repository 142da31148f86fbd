package dev.weir.diff.compare;

import dev.weir.tensor.data.ElementBlock;
import java.util.Arrays;

/**
 * Takes the usual case, two blocks of floats that are near each other, in loops that the JIT turns
 * into vector instructions. It does so only for a maximum or for one sum in each lane, so that is
 * all they are. No verdict rests on their rounding: they only show which blocks need a closer look.
 */
final class VectorizedScan {
  /** A lane is emptied this often, so that a sum's error stays near one part in 10^7. */
  private static final int DEPTH = 64;

  /** From here up, no square that matters vanishes. */
  private static final float LEAST = 1e-16f;

  /** More than all the rounding in {@link #peak}. */
  private static final double MARGIN = 1e-6;

  /** The last block's largest error. */
  float largest;

  /** A square has overflowed, so the sums are of no use. */
  boolean spoiled;

  private final Moments moments;
  private final float[] errors = new float[ElementBlock.CAPACITY];
  private final float[] expectedSquares = new float[ElementBlock.CAPACITY];
  private final float[] actualSquares = new float[ElementBlock.CAPACITY];
  private final float[] errorSquares = new float[ElementBlock.CAPACITY];
  private int depth;

  VectorizedScan(Moments moments) {
    this.moments = moments;
  }

  /** Takes two full blocks, or else does nothing and returns false. */
  boolean add(float[] expected, float[] actual) {
    largest = subtract(actual, expected, errors);
    float least = Math.max(LEAST, 2 * largest);
    // One element that is large enough will do, and the first usually is.
    boolean large = Math.abs(expected[0]) >= least || largest(expected) >= least;
    if (!large || Float.isInfinite(largest) || (largest > 0 && largest < LEAST)) {
      return false;
    }
    addSquares(expected, expectedSquares);
    addSquares(actual, actualSquares);
    addSquares(errors, errorSquares);
    if (++depth == DEPTH) {
      flush();
    }
    return true;
  }

  /** False only if no error of the last block is above {@code slope * |expected| + floor}. */
  boolean mayExceed(float[] expected, double slope, double floor) {
    return largest > floor * (1 - MARGIN)
        && !(peak(errors, expected, (float) (slope * (1 - MARGIN))) <= floor * (1 - MARGIN));
  }

  /** Hands the sums on. The cosine follows from the three lengths. */
  void flush() {
    if (depth > 0) {
      double ee = drain(expectedSquares);
      double aa = drain(actualSquares);
      double dd = drain(errorSquares);
      spoiled |= !Double.isFinite(ee + aa + dd);
      moments.addSums((long) depth * ElementBlock.CAPACITY, ee, aa, dd, (ee + aa - dd) / 2);
      depth = 0;
    }
  }

  /** Stores the magnitudes, and gives the largest, which is NaN if any is. */
  private static float subtract(float[] from, float[] taken, float[] into) {
    float largest = 0;
    for (int i = 0; i < into.length; i++) {
      float error = Math.abs(from[i] - taken[i]);
      into[i] = error;
      largest = Math.max(largest, error);
    }
    return largest;
  }

  private static float largest(float[] values) {
    float largest = 0;
    for (float value : values) {
      largest = Math.max(largest, Math.abs(value));
    }
    return largest;
  }

  private static float peak(float[] errors, float[] expected, float slope) {
    float peak = 0;
    for (int i = 0; i < errors.length; i++) {
      peak = Math.max(peak, errors[i] - slope * Math.abs(expected[i]));
    }
    return peak;
  }

  private static void addSquares(float[] values, float[] sums) {
    for (int i = 0; i < sums.length; i++) {
      sums[i] += values[i] * values[i];
    }
  }

  private static double drain(float[] sums) {
    double total = 0;
    for (float sum : sums) {
      total += sum;
    }
    Arrays.fill(sums, 0);
    return total;
  }
}
