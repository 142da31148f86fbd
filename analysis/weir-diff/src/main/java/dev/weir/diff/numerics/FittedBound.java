package dev.weir.diff.numerics;

import static dev.weir.diff.message.DiffMessages.number;

import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.Quantization;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.Arrays;

/**
 * The bound of a quantization whose scales are fitted to each block. The lengths of its blocks and
 * groups divide {@link ElementBlock#CAPACITY}. The constants are calibrated on llama.cpp's output.
 */
final class FittedBound extends QuantizationBound {
  /** Converters often round the source to bfloat16 before it is quantized. */
  private static final double SOURCE_ROUNDOFF = 0x1p-8;

  /** The relative and the absolute error of a float16 scale, each with a factor of two to spare. */
  private static final float SCALE_ROUNDOFF = 0x1p-10f;

  private static final float SCALE_UNDERFLOW = 0x1p-24f;

  /**
   * The codes of a block span about twice its largest value. Beyond this, the step that the source
   * needs replaces the file's.
   */
  private static final float MAX_RANGE = 5;

  /** The share of a group's largest value that a fit may give up, with and without weights. */
  private static final double WEIGHTED_REACH = 0.6;

  private static final double MAX_REACH = 0.5;

  /** How far an importance matrix may clip an outlier, in its block's largest remaining value. */
  private static final double WEIGHTED_CLIPPING = 3;

  /** A range that is this many times its block's largest value shows a damaged scale. */
  private static final float DAMAGED_RANGE = 50;

  /** With many levels, an unweighted fit gives up less: this many over the number of levels. */
  private static final double REACH_LEVELS = 5;

  private final Quantization.Fitted quantization;
  private final int blockLength;
  private final float roundoff;

  // The errors of a value and of a step, if the block's scale is subnormal.
  private final float underflow;
  private final float stepUnderflow;

  private final double reach;
  private final boolean isWeighted;
  private final QuantizationErrors errors;

  // For each current block: its source's largest magnitude, and its step if that is implausible.
  private final float[] magnitudes;
  private final float[] refusedSteps;
  private int length;

  /** Negative until {@link #sharedMagnitude} needs it. */
  private final float[] sharedMagnitudes;

  // The group that was measured last, which only elements beyond half a step need.
  private int groupStart;
  private int groupEnd;
  private int groupBlock;
  private float lowest;
  private float highest;
  private float groupMagnitude;

  FittedBound(
      StoredTensor tensor,
      Quantization.Fitted quantization,
      double sourceRoundoff,
      QuantizationErrors errors,
      long from,
      long to)
      throws IOException {
    super(tensor, from, to);
    this.quantization = quantization;
    blockLength = (int) quantization.blockLength();
    roundoff = (float) Math.max(SOURCE_ROUNDOFF, sourceRoundoff);
    underflow = SCALE_UNDERFLOW * quantization.scaleGain();
    stepUnderflow =
        Math.max(
            underflow / (float) quantization.levels(),
            SCALE_UNDERFLOW * quantization.scaleLevels());
    // A file need not record its importance matrix, so any type that can use one gets a reach.
    boolean searches = quantization.refitted() || quantization.searched();
    this.errors = errors;
    isWeighted = quantization.weighted();
    reach =
        !searches
            ? 0
            : isWeighted
                ? WEIGHTED_REACH
                : Math.min(MAX_REACH, REACH_LEVELS / quantization.levels());
    magnitudes = new float[Math.ceilDiv(steps.length, blockLength)];
    refusedSteps = magnitudes.clone();
    sharedMagnitudes = magnitudes.clone();
  }

  @Override
  void addRounding(long start, int count, float[] rounding) {
    length = count;
    groupStart = 0;
    groupEnd = 0;
    if (isWeighted) {
      errors.largestWeighted = Math.max(errors.largestWeighted, maxMagnitude(values, 0, length));
    }
    for (int block = 0, first = 0; first < length; block++, first += blockLength) {
      int end = Math.min(length, first + blockLength);
      float magnitude = maxMagnitude(source, first, end);
      float step = maxMagnitude(steps, first, end);
      boolean plausible = step <= MAX_RANGE * magnitude / quantization.levels() + stepUnderflow;
      magnitudes[block] = magnitude;
      sharedMagnitudes[block] = -1;
      refusedSteps[block] = plausible ? 0 : step;
      if (!plausible) {
        Arrays.fill(steps, first, end, 2 * magnitude / (float) quantization.levels());
      }
      float floor = SCALE_ROUNDOFF * magnitude + underflow;
      for (int i = first; i < end; i++) {
        rounding[i] += ROUNDING_STEPS * steps[i] + roundoff * Math.abs(source[i]) + floor;
      }
    }
  }

  /** The values do not show their codes, so a group's extremes stand for the ends of its range. */
  @Override
  boolean isOutOfRange(int i) {
    measureGroup(i);
    return (values[i] == highest && source[i] > highest)
        || (values[i] == lowest && source[i] < lowest);
  }

  @Override
  double margin(int i) {
    boolean outOfRange = isOutOfRange(i);
    double ofScales =
        quantization.scaleLevels() == 0 || !outOfRange
            ? 0
            : 2 * magnitudes[groupBlock] / quantization.scaleLevels()
                + stepUnderflow * quantization.levels();
    return isGroupZero() ? ofScales : ofScales + steps[i] / 2;
  }

  @Override
  double searchMargin(int i) {
    if (isOutOfRange(i)) {
      // An outlier in the source must not widen its own bound.
      return isGroupZero() ? 0 : reach * Math.min(groupMagnitude, sharedMagnitude());
    }
    return quantization.refitted() ? reach * groupMagnitude : 0;
  }

  /** A value of little importance is now and then clipped almost entirely. */
  @Override
  double clippingMargin(int i) {
    return isWeighted && isOutOfRange(i) && !isGroupZero()
        ? WEIGHTED_CLIPPING * sharedMagnitude()
        : 0;
  }

  @Override
  boolean mayBeUnimportant(int i) {
    measureGroup(i);
    boolean isExtreme = values[i] == highest || values[i] == lowest;
    // A scale that is fitted anew may also move an extreme beyond its source.
    return isWeighted
        && (quantization.refitted() ? isExtreme : isOutOfRange(i))
        && !isScaleDamaged();
  }

  @Override
  String remark(int i) {
    measureGroup(i);
    if (groupMagnitude == 0) {
      return "; its block is all zeros on the other side";
    }
    if (isScaleDamaged()) {
      return "; its block's step of %s is far too large for values of at most %s"
          .formatted(number(refusedSteps[groupBlock]), number(magnitudes[groupBlock]));
    }
    return isGroupZero() ? "; its quantized block is all zeros" : "";
  }

  /** The largest value in the measured group's block that both sides reach. */
  private float sharedMagnitude() {
    int block = groupBlock;
    if (sharedMagnitudes[block] < 0) {
      int first = block * blockLength;
      float own = maxMagnitude(values, first, Math.min(length, first + blockLength));
      sharedMagnitudes[block] = Math.min(magnitudes[block], own);
    }
    return sharedMagnitudes[block];
  }

  private boolean isScaleDamaged() {
    return refusedSteps[groupBlock] * quantization.levels()
        > DAMAGED_RANGE * magnitudes[groupBlock];
  }

  private boolean isGroupZero() {
    return lowest == 0 && highest == 0;
  }

  private void measureGroup(int i) {
    if (i >= groupStart && i < groupEnd) {
      return;
    }
    groupStart = i - i % quantization.groupLength();
    groupEnd = Math.min(length, groupStart + quantization.groupLength());
    groupBlock = i / blockLength;
    // In this order, the bits of floats compare as their values do, and at far less cost.
    int low = Integer.MAX_VALUE;
    int high = Integer.MIN_VALUE;
    for (int at = groupStart; at < groupEnd; at++) {
      int key = ordered(Float.floatToRawIntBits(values[at]));
      low = Math.min(low, key);
      high = Math.max(high, key);
    }
    lowest = Float.intBitsToFloat(ordered(low));
    highest = Float.intBitsToFloat(ordered(high));
    groupMagnitude = maxMagnitude(source, groupStart, groupEnd);
  }

  private static int ordered(int bits) {
    return bits ^ (bits >> 31 >>> 1);
  }
}
