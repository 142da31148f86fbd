package dev.weir.diff.numerics;

import dev.weir.diff.numerics.QuantizationErrors.Excess;
import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.Quantization;
import dev.weir.tensor.data.StoredTensor;
import java.io.Closeable;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Measures a quantized pair in one pass: the usual statistics, and each element's error against
 * what its quantization explains. Only the few elements beyond half a step are looked at closely.
 */
final class QuantizedScan implements PairedScan.Accumulator<QuantizedScan> {
  /** A misrounded element is far off if its error is this many times that of rounding. */
  private static final double FAR = 1.2;

  /** Prime, so that the sample of the bounds takes every position in a block. */
  private static final int SAMPLE_STRIDE = 31;

  final ErrorStatistics statistics;
  final QuantizationErrors errors = new QuantizationErrors();

  private final QuantizedPair pair;
  private final double noise;
  private final long blockLength;
  private final boolean searched;
  private final List<Side> sides = new ArrayList<>(2);
  private float[] rounding = {};
  private float[] narrowed = {};
  private long lastMisroundedBlock = -1;

  private record Side(QuantizationBound bound, boolean isExpected) {}

  /** No error up to {@code noise} counts, whatever the quantization. */
  QuantizedScan(QuantizedPair pair, ErrorStatistics statistics, double noise) {
    this.pair = pair;
    this.statistics = statistics;
    this.noise = noise;
    blockLength = pair.fittedBlockLength();
    searched = pair.fitted().stream().anyMatch(Quantization.Fitted::searched);
  }

  @Override
  public Closeable open(long from, long to) throws IOException {
    rounding = new float[(int) Math.min(ElementBlock.CAPACITY, to - from)];
    narrowed = rounding.clone();
    try {
      openSide(pair.expected(), pair.actual(), true, from, to);
      openSide(pair.actual(), pair.expected(), false, from, to);
    } catch (IOException failure) {
      closeSides();
      throw failure;
    }
    return this::closeSides;
  }

  @Override
  public void add(ElementBlock expected, ElementBlock actual, long start) throws IOException {
    statistics.add(expected, actual, start);
    float[] one = floatsOf(expected);
    float[] other = floatsOf(actual);
    int length = expected.length;
    Arrays.fill(rounding, 0);
    for (Side side : sides) {
      side.bound.advance(
          side.isExpected ? one : other, side.isExpected ? other : one, start, rounding);
    }
    for (int i = 0; i < length; i += SAMPLE_STRIDE) {
      errors.boundSquares += Float.isFinite(rounding[i]) ? (double) rounding[i] * rounding[i] : 0;
      errors.boundCount++;
    }
    for (int i = nextBeyondRounding(one, other, 0, length);
        i < length;
        i = nextBeyondRounding(one, other, i + 1, length)) {
      addBeyondRounding(expected, actual, start, i);
    }
  }

  @Override
  public void finish() {
    statistics.finish();
  }

  @Override
  public void merge(QuantizedScan next) {
    statistics.merge(next.statistics);
    errors.merge(next.errors);
  }

  private int nextBeyondRounding(float[] one, float[] other, int from, int to) {
    float[] bounds = rounding;
    int i = from;
    // Unlike a comparison, a difference also stops at an infinite error with an infinite bound.
    while (i < to && Math.abs(one[i] - other[i]) - bounds[i] <= 0) {
      i++;
    }
    return i;
  }

  private void addBeyondRounding(ElementBlock expected, ElementBlock actual, long start, int i) {
    double error = Math.abs(actual.real(i) - expected.real(i));
    if (!Double.isFinite(error)) {
      if (!ElementMath.nonFiniteMatch(expected, actual, i)) {
        count(errors.unexplained, Double.POSITIVE_INFINITY, 0, expected, actual, start, i);
      }
      return;
    }
    if (error <= noise) {
      return;
    }
    double ordinary = rounding[i];
    double search = 0;
    double clipping = 0;
    boolean outOfRange = false;
    boolean unimportant = false;
    for (Side side : sides) {
      ordinary += side.bound.margin(i);
      search += side.bound.searchMargin(i);
      clipping += side.bound.clippingMargin(i);
      outOfRange |= side.bound.isOutOfRange(i);
      unimportant |= side.bound.mayBeUnimportant(i);
    }
    double allowed = ordinary + search;
    if (!(error <= allowed + clipping)) {
      count(errors.unexplained, error, allowed + clipping, expected, actual, start, i);
      errors.unimportant += unimportant ? 1 : 0;
    } else if (error > allowed) {
      errors.clippedSquares += error * error;
      count(errors.clipped, error, allowed, expected, actual, start, i);
    } else {
      if (!outOfRange) {
        addMisrounded(error, expected, actual, start, i);
      }
      if (error > ordinary) {
        count(errors.givenUp, error, ordinary, expected, actual, start, i);
      }
      double nearest = (outOfRange ? 2 : FAR) * rounding[i];
      if (!searched && error > nearest) {
        count(errors.unsearched, error, nearest, expected, actual, start, i);
      }
    }
  }

  private void addMisrounded(
      double error, ElementBlock expected, ElementBlock actual, long start, int i) {
    count(errors.misrounded, error, rounding[i], expected, actual, start, i);
    if (error > FAR * rounding[i]) {
      count(errors.farMisrounded, error, rounding[i], expected, actual, start, i);
    }
    boolean upward = actual.real(i) > expected.real(i);
    errors.netUpward += upward ? 1 : -1;
    errors.netOutward += upward == (actual.real(i) + expected.real(i) > 0) ? 1 : -1;
    long block = (start + i) / blockLength;
    errors.misroundedBlocks += block == lastMisroundedBlock ? 0 : 1;
    lastMisroundedBlock = block;
  }

  private void count(
      Excess excess,
      double error,
      double allowed,
      ElementBlock expected,
      ElementBlock actual,
      long start,
      int i) {
    if (excess.add(error, allowed)) {
      excess.worst = ElementPair.of(expected, actual, start, i);
      excess.remark = sides.size() == 1 ? sides.getFirst().bound.remark(i) : "";
    }
  }

  /** One side is always float32, so one buffer serves for the other. */
  private float[] floatsOf(ElementBlock block) {
    if (block.floats.length > 0) {
      return block.floats;
    }
    for (int i = 0; i < block.length; i++) {
      narrowed[i] = (float) block.real(i);
    }
    return narrowed;
  }

  private void openSide(
      StoredTensor tensor, StoredTensor source, boolean isExpected, long from, long to)
      throws IOException {
    Quantization quantization = QuantizedPair.quantizationOf(tensor);
    if (quantization != null) {
      double roundoff = QuantizedPair.roundoffOf(source);
      sides.add(
          new Side(
              QuantizationBound.open(tensor, quantization, roundoff, errors, from, to),
              isExpected));
    }
  }

  /** Also drops the buffers, since every chunk's result is kept until the scan ends. */
  private void closeSides() throws IOException {
    rounding = new float[0];
    narrowed = rounding;
    while (!sides.isEmpty()) {
      sides.removeLast().bound.close();
    }
  }
}
