package dev.weir.diff.numerics;

import dev.weir.tensor.data.Quantization;
import dev.weir.tensor.data.StoredTensor;
import dev.weir.tensor.data.TensorReader;
import java.io.Closeable;
import java.io.IOException;

/**
 * The error that one tensor's quantization explains at each element of a chunk. It moves through
 * the chunk with the scan, one block of elements at a time. Not thread-safe.
 */
abstract sealed class QuantizationBound implements Closeable permits AffineBound, FittedBound {
  /** Half a step, and a little for the quantizer's own arithmetic. */
  static final float ROUNDING_STEPS = 0.51f;

  // The current elements. The source is the tensor's counterpart, which may be quantized too.
  float[] values = {};
  float[] source = {};
  final float[] steps;

  private final TensorReader reader;

  QuantizationBound(StoredTensor tensor, long from, long to) throws IOException {
    reader = new TensorReader(tensor.steps(), from, to);
    steps = reader.block.floats.clone();
  }

  /** The bound of a quantized tensor's range, whose source is rounded by a relative error. */
  static QuantizationBound open(
      StoredTensor tensor,
      Quantization quantization,
      double sourceRoundoff,
      QuantizationErrors errors,
      long from,
      long to)
      throws IOException {
    return switch (quantization) {
      case Quantization.Affine affine ->
          new AffineBound(tensor, affine, sourceRoundoff, errors, from, to);
      case Quantization.Fitted fitted ->
          new FittedBound(tensor, fitted, sourceRoundoff, errors, from, to);
    };
  }

  /** Moves to the next elements, and adds the error of rounding each to its nearest code. */
  final void advance(float[] ownValues, float[] sourceValues, long start, float[] rounding)
      throws IOException {
    var _ = reader.advance();
    values = ownValues;
    source = sourceValues;
    System.arraycopy(reader.block.floats, 0, steps, 0, reader.block.length);
    addRounding(start, reader.block.length, rounding);
  }

  abstract void addRounding(long start, int length, float[] rounding);

  /** Whether the source lies beyond the range of the element's codes. */
  abstract boolean isOutOfRange(int i);

  /** What a quantizer's ordinary work may add to the error of rounding an element. */
  abstract double margin(int i);

  /** How much further a search for scales may have left an element, to fit the others better. */
  double searchMargin(int i) {
    return 0;
  }

  /** How much further an element may have been clipped, if only a few are. */
  double clippingMargin(int i) {
    return 0;
  }

  /** Whether an importance matrix can have made the quantizer give up the element altogether. */
  boolean mayBeUnimportant(int i) {
    return false;
  }

  /** What is odd about an element's block, as a clause to append; usually empty. */
  String remark(int i) {
    return "";
  }

  @Override
  public final void close() throws IOException {
    reader.close();
  }

  /** NaN if any value is. The JIT vectorizes this loop. */
  static float maxMagnitude(float[] numbers, int from, int to) {
    float largest = 0;
    for (int i = from; i < to; i++) {
      largest = Math.max(largest, Math.abs(numbers[i]));
    }
    return largest;
  }
}
