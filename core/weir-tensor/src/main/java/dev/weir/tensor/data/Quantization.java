package dev.weir.tensor.data;

/**
 * How far the values of a quantised tensor may be from their source.
 *
 * @param steps a float32 for each value in the tensor's storage: the distance between the values
 *     that its code and the next one stand for. It is negative if the code is at the end of a range
 *     that clips.
 * @param maxSteps how many steps a value may be off: 0.5 if the quantiser rounds to nearest
 * @param roundoff the relative error that a value may have besides, from its scale's precision
 * @param levels how many of a block's largest steps its codes span; 0 if the scale is not taken
 *     from the values
 * @param blockLength the number of consecutive stored values whose scales are chosen together
 */
public record Quantization(
    Storage steps, double maxSteps, double roundoff, int levels, long blockLength) {
  /** A quantisation in blocks of a fixed length, each with scales that are fitted to its values. */
  public static Quantization ofBlocks(Storage steps, double maxSteps, int levels, int blockLength) {
    return new Quantization(steps, maxSteps, 0, levels, blockLength);
  }
}
