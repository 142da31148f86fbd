package dev.weir.diff.format.gguf;

import dev.weir.tensor.data.BlockStorage;
import dev.weir.tensor.data.Quantization;
import dev.weir.tensor.data.Storage;
import java.util.Arrays;

/**
 * Decodes a block to the step of each value: the distance to the farther of the next two levels.
 */
final class QuantizationSteps implements BlockStorage.Decoder {
  private final QuantizedType type;

  /** The step of each level, by its low 8 bits; empty if the levels are evenly spaced. */
  private final float[] gaps;

  QuantizationSteps(QuantizedType type) {
    this.type = type;
    gaps =
        switch (type) {
          case IQ4_NL, IQ4_XS -> gapsBetween(FlatLayouts.IQ4_LEVELS);
          case MXFP4 -> gapsBetween(FlatLayouts.FP4_LEVELS);
          default -> new float[0];
        };
  }

  /** Describes the type's quantizer, which may have been {@code weighted} by importance. */
  Quantization quantization(Storage steps, boolean weighted) {
    int levels =
        switch (type) {
          case TQ1_0, TQ2_0 -> 2;
          case Q2_K -> 3;
          case MXFP4 -> 6;
          case Q3_K -> 7;
          case IQ4_NL, IQ4_XS -> 10;
          case Q4_0, Q4_1, Q4_K -> 15;
          case Q5_0, Q5_1, Q5_K -> 31;
          case Q6_K -> 63;
          case Q8_0, Q8_1, Q8_K -> 254;
        };
    int scaleLevels =
        switch (type) {
          case Q2_K -> 15;
          case Q3_K, IQ4_XS -> 32;
          case Q4_K, Q5_K -> 63;
          case Q6_K -> 128;
          default -> 0;
        };
    // The K-quants choose their codes after the scale is rounded, and IQ4_XS does so before.
    int scaleGain =
        switch (type) {
          case IQ4_NL -> 127;
          case IQ4_XS -> 127 * scaleLevels;
          default -> levels;
        };
    boolean refitted =
        switch (type) {
          case Q4_0, Q4_1, Q5_0, Q5_1, IQ4_NL -> true;
          default -> false;
        };
    // Q4_0 and its relatives search only if they are given an importance matrix.
    boolean searched = scaleLevels > 0 || type == QuantizedType.IQ4_NL || (refitted && weighted);
    return new Quantization.Fitted(
        steps,
        levels,
        type.blockLength,
        type.groupLength,
        scaleGain,
        scaleLevels,
        searched,
        refitted,
        searched && weighted);
  }

  @Override
  public void decode(byte[] bytes, int at, float[] steps, int to) {
    float unit = type.unit(bytes, at);
    for (int group = 0, first = to; first < to + type.blockLength; group++) {
      float scale = Math.abs(type.layout.scale(bytes, at, group, unit));
      int end = first + type.groupLength;
      if (gaps.length == 0) {
        Arrays.fill(steps, first, end, scale);
      } else {
        type.layout.decode(bytes, at, group, 1, 0, steps, first);
        for (int i = first; i < end; i++) {
          steps[i] = gaps[(int) steps[i] & 0xFF] * scale;
        }
      }
      first = end;
    }
  }

  private static float[] gapsBetween(float[] levels) {
    float[] sorted = levels.clone();
    Arrays.sort(sorted);
    float[] gaps = new float[256];
    for (int i = 1; i < sorted.length; i++) {
      for (float level : new float[] {sorted[i - 1], sorted[i]}) {
        gaps[(int) level & 0xFF] = Math.max(gaps[(int) level & 0xFF], sorted[i] - sorted[i - 1]);
      }
    }
    return gaps;
  }
}
