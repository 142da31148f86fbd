package dev.weir.tensor.data;

/** How a tensor was quantized, which determines how far its values may be from their source. */
public sealed interface Quantization {
  /**
   * A float32 for each value in the tensor's storage: the distance between the values that its code
   * and the next one stand for.
   */
  Storage steps();

  /** The width of the range of codes, in its largest steps. */
  double levels();

  /** The number of consecutive stored values whose scales are chosen together. */
  long blockLength();

  /**
   * Each value is rounded to the nearest code, with scales that may have been chosen in any way. A
   * step is negative if its code is at an end of the range, where values are clipped.
   *
   * @param roundoff the relative error that a value may have besides, from its scale's precision
   */
  record Affine(Storage steps, double levels, long blockLength, double roundoff)
      implements Quantization {}

  /**
   * Each block has float16 scales that are fitted to its values, as in GGUF. To fit most values
   * better, a quantizer may clip the largest.
   *
   * @param groupLength the number of values in a block that share one scale
   * @param scaleGain how many times a value's error may be that of its block's float16 scale
   * @param scaleLevels the largest code of a group's scale, which is a multiple of its block's; 0
   *     if the block is one group
   * @param searched whether the quantizer tried many scales, and did not just take each from the
   *     extremes of its block
   * @param refitted whether a scale may be fitted anew after the codes are chosen, so that a code
   *     need not be the nearest
   * @param weighted whether the file says that an importance matrix weighted the fit
   */
  record Fitted(
      Storage steps,
      double levels,
      long blockLength,
      int groupLength,
      int scaleGain,
      int scaleLevels,
      boolean searched,
      boolean refitted,
      boolean weighted)
      implements Quantization {}
}
