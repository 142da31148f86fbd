package dev.weir.diff.numerics;

import dev.weir.tensor.data.ElementBlock;
import java.util.Arrays;

/**
 * The fast path of {@link ErrorStatistics} for the usual case, two blocks of nearly equal floats.
 *
 * <p>The JIT vectorizes a loop only if it takes a maximum, or keeps one sum per lane, so each loop
 * here does just that. No verdict depends on their float rounding: they only show which blocks need
 * the exact scan. {@code VectorizedScanBenchmark}, beside the tests, measures the gain.
 */
final class VectorizedScan {
  /**
   * The lanes are flushed after this many blocks, which keeps a sum's relative error near 10^-7.
   */
  private static final int FLUSH_INTERVAL = 64;

  /** At this magnitude and above, no significant square underflows. */
  private static final float MIN_MAGNITUDE = 1e-16f;

  /** Exceeds all the rounding error in {@link #maxExcess}. */
  private static final double MARGIN = 1e-6;

  /** The last block's largest error. */
  float maxError;

  /** A square has overflowed, so the sums are invalid. */
  boolean overflowed;

  private final Moments moments;
  private final float[] errors = new float[ElementBlock.CAPACITY];
  private final float[] expectedSquares = new float[ElementBlock.CAPACITY];
  private final float[] actualSquares = new float[ElementBlock.CAPACITY];
  private final float[] errorSquares = new float[ElementBlock.CAPACITY];
  private int pendingBlocks;

  VectorizedScan(Moments moments) {
    this.moments = moments;
  }

  /**
   * Adds two full blocks. Returns false, with no effect, if floats cannot represent them well
   * enough.
   */
  boolean tryAdd(float[] expected, float[] actual) {
    maxError = subtract(actual, expected, errors);
    float least = Math.max(MIN_MAGNITUDE, 2 * maxError);
    // One large enough element suffices, and the first usually is.
    boolean large = Math.abs(expected[0]) >= least || maxMagnitude(expected) >= least;
    if (!large || Float.isInfinite(maxError) || (maxError > 0 && maxError < MIN_MAGNITUDE)) {
      return false;
    }
    addSquares(expected, expectedSquares);
    addSquares(actual, actualSquares);
    if (maxError > 0) {
      addSquares(errors, errorSquares);
    }
    if (++pendingBlocks == FLUSH_INTERVAL) {
      flush();
    }
    return true;
  }

  /** False only if no error of the last block is above {@code slope * |expected| + floor}. */
  boolean mayExceed(float[] expected, double slope, double floor) {
    return maxError > floor * (1 - MARGIN)
        && !(maxExcess(errors, expected, (float) (slope * (1 - MARGIN))) <= floor * (1 - MARGIN));
  }

  /** Adds the sums to the moments. The dot product follows from the three sums of squares. */
  void flush() {
    if (pendingBlocks > 0) {
      double ee = drain(expectedSquares);
      double aa = drain(actualSquares);
      double dd = drain(errorSquares);
      overflowed |= !Double.isFinite(ee + aa + dd);
      moments.addSums((long) pendingBlocks * ElementBlock.CAPACITY, ee, aa, dd, (ee + aa - dd) / 2);
      pendingBlocks = 0;
    }
  }

  /** Stores the absolute differences, and returns the largest, which is NaN if any is. */
  private static float subtract(float[] from, float[] taken, float[] into) {
    float largest = 0;
    for (int i = 0; i < into.length; i++) {
      float error = Math.abs(from[i] - taken[i]);
      into[i] = error;
      largest = Math.max(largest, error);
    }
    return largest;
  }

  private static float maxMagnitude(float[] values) {
    float largest = 0;
    for (float value : values) {
      largest = Math.max(largest, Math.abs(value));
    }
    return largest;
  }

  private static float maxExcess(float[] errors, float[] expected, float slope) {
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
