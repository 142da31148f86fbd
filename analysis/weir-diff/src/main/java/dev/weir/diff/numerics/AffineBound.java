package dev.weir.diff.numerics;

import dev.weir.tensor.data.Quantization;
import dev.weir.tensor.data.StoredTensor;
import java.io.IOException;

/**
 * The bound of affine quantization: half a step, except where the range of the codes clips. It also
 * reports each block whose step is larger than all of its source, since that explains anything.
 */
final class AffineBound extends QuantizationBound {
  /** Wider codes hold a bias, whose step is that of its layer's products, whatever its values. */
  private static final double MAX_OWN_LEVELS = 1 << 16;

  private final Quantization.Affine quantization;
  private final float roundoff;
  private final QuantizationErrors errors;
  private final long from;

  // Of the current block so far. The step is the largest at an element that has an error.
  private float blockMagnitude;
  private float blockStep;

  AffineBound(
      StoredTensor tensor,
      Quantization.Affine quantization,
      double sourceRoundoff,
      QuantizationErrors errors,
      long from,
      long to)
      throws IOException {
    super(tensor, from, to);
    this.quantization = quantization;
    this.errors = errors;
    this.from = from;
    roundoff = (float) (quantization.roundoff() + sourceRoundoff);
  }

  @Override
  void addRounding(long start, int length, float[] rounding) {
    for (int i = 0; i < length; i++) {
      rounding[i] += ROUNDING_STEPS * Math.abs(steps[i]) + roundoff * Math.abs(source[i]);
    }
    if (quantization.levels() > MAX_OWN_LEVELS) {
      return;
    }
    long blockLength = quantization.blockLength();
    for (int first = 0; first < length; ) {
      long left = blockLength - (start + first) % blockLength;
      int end = first + (int) Math.min(left, length - first);
      measure(first, end);
      if (left == end - first) {
        // A block that began in another chunk is judged only with the whole tensor.
        if (start + end - blockLength >= from) {
          errors.scales.addBlock(blockStep, blockMagnitude);
        }
        blockMagnitude = 0;
        blockStep = 0;
      }
      first = end;
    }
  }

  @Override
  boolean isOutOfRange(int i) {
    return steps[i] < 0 && (values[i] > 0 ? source[i] > values[i] : source[i] < values[i]);
  }

  /** Scales that are powers of two, or that use the lowest code, clip by up to one step. */
  @Override
  double margin(int i) {
    return isOutOfRange(i) ? -steps[i] / 2 : 0;
  }

  @Override
  double clippingMargin(int i) {
    return isOutOfRange(i) ? -steps[i] * quantization.levels() : 0;
  }

  private void measure(int first, int end) {
    float magnitude = maxMagnitude(source, first, end);
    float step = maxMagnitude(steps, first, end);
    if (step > magnitude) {
      // Quantizers give a block of zeros any scale, such as 1.
      step = 0;
      for (int i = first; i < end; i++) {
        step = values[i] == source[i] ? step : Math.max(step, Math.abs(steps[i]));
      }
    }
    blockMagnitude = Math.max(blockMagnitude, magnitude);
    blockStep = Math.max(blockStep, step);
    errors.scales.addElements(step, magnitude);
  }
}
