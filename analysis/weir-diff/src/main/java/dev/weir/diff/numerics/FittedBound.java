package dev.weir.diff.numerics;

import static dev.weir.diff.message.DiffMessages.number;

import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.Quantization;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;
import java.util.Arrays;

/**
 * The bound of a quantisation whose scales are fitted to each block. The lengths of its blocks and
 * groups divide {@link ElementBlock#CAPACITY}. The constants are calibrated on llama.cpp's output.
 */
final class FittedBound extends QuantizationBound {
  /** Converters often round the source to bfloat16 before it is quantised. */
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

  /** With many levels, an unweighted fit gives up less: this many over the number of levels. */
  private static final double REACH_LEVELS = 5;

  private final Quantization.Fitted quantization;
  private final int blockLength;
  private final float roundoff;

  // The errors of a value and of a step, if the block's scale is subnormal.
  private final float underflow;
  private final float stepUnderflow;

  private final double reach;

  // For each current block: its source's largest magnitude, and its step if that is implausible.
  private final float[] magnitudes;
  private final float[] refusedSteps;
  private int length;

  /** Negative until {@link #sharedMagnitude} needs it. */
  private final float[] sharedMagnitudes;

  // The group that was measured last, which only elements beyond half a step need.
  private int group = -1;
  private float lowest;
  private float highest;
  private float groupMagnitude;

  FittedBound(
      StoredTensor tensor,
      Quantization.Fitted quantization,
      double sourceRoundoff,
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
    boolean searches = quantization.refitted() || quantization.scaleLevels() > 0;
    reach =
        !searches
            ? 0
            : quantization.weighted()
                ? WEIGHTED_REACH
                : Math.min(MAX_REACH, REACH_LEVELS / quantization.levels());
    magnitudes = new float[Math.ceilDiv(steps.length, blockLength)];
    refusedSteps = magnitudes.clone();
    sharedMagnitudes = magnitudes.clone();
  }

  @Override
  void addRounding(long start, int count, float[] rounding) {
    length = count;
    group = -1;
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
            : 2 * magnitudes[i / blockLength] / quantization.scaleLevels()
                + stepUnderflow * quantization.levels();
    if (isGroupZero()) {
      return ofScales;
    }
    // An outlier in the source must not widen its own bound.
    double ofFit =
        outOfRange
            ? Math.min(groupMagnitude, sharedMagnitude(i))
            : quantization.refitted() ? groupMagnitude : 0;
    return ofScales + steps[i] / 2 + reach * ofFit;
  }

  /** A value of little importance is now and then clipped twice as far. */
  @Override
  double clippingMargin(int i) {
    return quantization.weighted() && isOutOfRange(i) && !isGroupZero()
        ? reach * sharedMagnitude(i)
        : 0;
  }

  @Override
  String remark(int i) {
    measureGroup(i);
    float refused = refusedSteps[i / blockLength];
    if (groupMagnitude == 0) {
      return "; its block is all zeros on the other side";
    }
    if (refused > 0) {
      return "; its block's step of %s is far too large for values of at most %s"
          .formatted(number(refused), number(magnitudes[i / blockLength]));
    }
    return isGroupZero() ? "; its quantised block is all zeros" : "";
  }

  /** The largest value in an element's block that both sides reach. */
  private float sharedMagnitude(int i) {
    int block = i / blockLength;
    if (sharedMagnitudes[block] < 0) {
      int first = block * blockLength;
      float own = maxMagnitude(values, first, Math.min(length, first + blockLength));
      sharedMagnitudes[block] = Math.min(magnitudes[block], own);
    }
    return sharedMagnitudes[block];
  }

  private boolean isGroupZero() {
    return lowest == 0 && highest == 0;
  }

  private void measureGroup(int i) {
    int groupLength = quantization.groupLength();
    if (group == i / groupLength) {
      return;
    }
    group = i / groupLength;
    int first = group * groupLength;
    int end = Math.min(length, first + groupLength);
    // In this order, the bits of floats compare as their values do, and at far less cost.
    int low = Integer.MAX_VALUE;
    int high = Integer.MIN_VALUE;
    for (int at = first; at < end; at++) {
      int key = ordered(Float.floatToRawIntBits(values[at]));
      low = Math.min(low, key);
      high = Math.max(high, key);
    }
    lowest = Float.intBitsToFloat(ordered(low));
    highest = Float.intBitsToFloat(ordered(high));
    groupMagnitude = maxMagnitude(source, first, end);
  }

  private static int ordered(int bits) {
    return bits ^ (bits >> 31 >>> 1);
  }
}
