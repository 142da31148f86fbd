package dev.weir.diff.format.gguf;

import dev.weir.tensor.data.BlockStorage;
import dev.weir.tensor.data.Quantization;
import dev.weir.tensor.data.Storage;
import java.util.Arrays;

/**
 * Decodes a block to the step of each value, which bounds how far the value is from its source.
 *
 * <p>A step is the distance to the next level, plus what the rounding of the block's float16 fields
 * can add. It is wider at either end of a group's range, because most of ggml's quantisers search
 * for the scale with the least error, and so clip. The factors are about 1.5 times the most that
 * ggml needs on normal, heavy-tailed, sparse, one-sided, constant and tiny weights.
 */
final class QuantizationSteps implements BlockStorage.Decoder {
  /**
   * What a type's quantiser does.
   *
   * @param maxMultiple the largest multiple of the block's unit that a group's scale can be
   * @param maxSteps how many steps a value may be off
   * @param clipping how many times wider a step is at an end of the range
   */
  private record Quantizer(
      int lowest, int highest, int maxMultiple, double maxSteps, float clipping) {
    static Quantizer of(QuantizedType type) {
      return switch (type) {
        case Q4_0 -> new Quantizer(-8, 7, 1, 1.5, 4);
        case Q4_1 -> new Quantizer(0, 15, 1, 1.5, 4);
        case Q5_0 -> new Quantizer(-16, 15, 1, 1.5, 4);
        case Q5_1 -> new Quantizer(0, 31, 1, 1.5, 4);
        case Q8_0, Q8_1, Q8_K -> new Quantizer(-127, 127, 1, 0.75, 1);
        case Q2_K -> new Quantizer(0, 3, 15, 0.75, 5);
        case Q3_K -> new Quantizer(-4, 3, 32, 0.75, 4);
        case Q4_K -> new Quantizer(0, 15, 63, 0.75, 4);
        case Q5_K -> new Quantizer(0, 31, 63, 0.75, 4);
        case Q6_K -> new Quantizer(-32, 31, 128, 0.75, 4);
        case IQ4_NL -> new Quantizer(-127, 113, 1, 0.75, 2);
        case IQ4_XS -> new Quantizer(-127, 113, 32, 0.75, 2);
        case MXFP4 -> new Quantizer(-12, 12, 1, 0.75, 2);
        case TQ1_0, TQ2_0 -> new Quantizer(-1, 1, 1, 0.75, 1);
      };
    }
  }

  private final QuantizedType type;
  private final Quantizer quantizer;
  private final int maxLevel;

  /** For each level, by its low 8 bits: the distance to the farther of its neighbours. */
  private final float[] gaps = new float[256];

  QuantizationSteps(QuantizedType type) {
    this.type = type;
    quantizer = Quantizer.of(type);
    maxLevel = Math.max(-quantizer.lowest, quantizer.highest);
    Arrays.fill(gaps, 1);
    float[] levels =
        switch (type) {
          case IQ4_NL, IQ4_XS -> FlatLayouts.IQ4_LEVELS.clone();
          case MXFP4 -> FlatLayouts.FP4_LEVELS.clone();
          default -> new float[0];
        };
    Arrays.sort(levels);
    for (int i = 1; i < levels.length; i++) {
      for (float level : new float[] {levels[i - 1], levels[i]}) {
        gaps[(int) level & 0xFF] = Math.max(gaps[(int) level & 0xFF], levels[i] - levels[i - 1]);
      }
    }
  }

  Quantization quantization(Storage steps) {
    return Quantization.ofBlocks(steps, quantizer.maxSteps, 0, type.blockLength);
  }

  @Override
  public void decode(byte[] bytes, int at, float[] steps, int to) {
    float unit = Math.abs(type.unit(bytes, at));
    // Only the types whose levels start at zero have offsets.
    float offsetUnit =
        quantizer.lowest == 0 ? Math.abs(BlockLayout.half(bytes, at + type.unitAt + 2)) : 0;
    float rounding =
        quantizer.maxMultiple
            * (maxLevel * spacing(unit) + (quantizer.lowest == 0 ? spacing(offsetUnit) : 0));
    // A group's scale and offset are themselves rounded, to multiples of their units.
    float shift = quantizer.maxMultiple > 1 ? (maxLevel * unit + offsetUnit) / 2 : 0;
    for (int group = 0, first = to; first < to + type.blockLength; group++) {
      float scale = Math.abs(type.layout.scale(bytes, at, group, unit));
      type.layout.decode(bytes, at, group, 1, 0, steps, first);
      for (int end = first + type.groupLength; first < end; first++) {
        int level = (int) steps[first];
        float step = gaps[level & 0xFF] * scale;
        boolean clips = level == quantizer.lowest || level == quantizer.highest || scale == 0;
        steps[first] = rounding + (clips ? quantizer.clipping * (step + shift) : step);
      }
    }
  }

  /** An upper bound of the distance between the stored units near one. */
  private float spacing(float unit) {
    return switch (type) {
      case MXFP4, Q8_K -> 0;
      default -> Math.max(unit * 0x1p-10f, 0x1p-24f);
    };
  }
}
