package dev.weir.diff.format.gguf;

import static dev.weir.diff.format.gguf.BlockLayout.bits;
import static dev.weir.diff.format.gguf.BlockLayout.half;
import static dev.weir.diff.format.gguf.BlockLayout.word;
import static dev.weir.diff.format.gguf.PackedCodes.expand;
import static dev.weir.diff.format.gguf.PackedCodes.levelsFrom;
import static dev.weir.diff.format.gguf.PackedCodes.unpack;

/** The layouts of blocks that have one scale for all their values. */
final class FlatLayouts {
  /** What the codes of IQ4_NL and IQ4_XS stand for. */
  static final float[] IQ4_LEVELS = {
    -127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113
  };

  /** The values of float4_e2m1fn, doubled. ggml has no negative zero among them. */
  static final float[] FP4_LEVELS = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

  private FlatLayouts() {}

  /** 32 codes in 16 bytes: the low nibbles come first, and then the high ones. */
  static class Nibbles implements BlockLayout {
    private final int codesAt;
    private final float[] levels;

    Nibbles(int codesAt, float[] levels) {
      this.codesAt = codesAt;
      this.levels = levels;
    }

    @Override
    public void decode(
        byte[] bytes, int at, int group, float scale, float offset, float[] values, int to) {
      int codes = at + codesAt + 16 * group;
      for (int i = 0; i < 32; i += 8) {
        long eight = unpack(bytes, codes + i % 16, i / 16 * 4, 4);
        expand(eight, levels, scale, offset, values, to + i);
      }
    }
  }

  /** Q4_1: the scale, the offset, and the nibbles. */
  static final class NibblesWithOffset extends Nibbles {
    NibblesWithOffset() {
      super(4, levelsFrom(0));
    }

    @Override
    public float offset(byte[] bytes, int at, int group) {
      return half(bytes, at + 2);
    }
  }

  /** Q5_0 and Q5_1: the scale, any offset, a word of fifth bits, and the nibbles. */
  record FiveBits(boolean hasOffset) implements BlockLayout {
    @Override
    public float offset(byte[] bytes, int at, int group) {
      return hasOffset ? half(bytes, at + 2) : -0f;
    }

    @Override
    public void decode(
        byte[] bytes, int at, int group, float scale, float offset, float[] values, int to) {
      int codes = at + (hasOffset ? 8 : 6);
      int fifths = word(bytes, codes - 4);
      int zero = hasOffset ? 0 : 16;
      for (int i = 0; i < 32; i++) {
        int code = bits(bytes[codes + (i & 15)], i / 16 * 4, 4) | (((fifths >> i) & 1) << 4);
        values[to + i] = scale * (code - zero) + offset;
      }
    }
  }

  /**
   * Q8_0, Q8_1 and Q8_K: a signed byte for each value. The sums that two of them keep are unused.
   */
  record Bytes(int codesAt) implements BlockLayout {
    @Override
    public void decode(
        byte[] bytes, int at, int group, float scale, float offset, float[] values, int to) {
      int codes = at + codesAt + 32 * group;
      for (int i = 0; i < 32; i++) {
        values[to + i] = scale * bytes[codes + i];
      }
    }
  }

  /**
   * TQ1_0: each byte is a fraction of 256 whose digits in base 3 are codes. Three runs of 32, 16
   * and 4 bytes hold 5, 5 and 4 digits each. A run gives all its first digits, then all its second.
   */
  record Trits() implements BlockLayout {
    private static final int[] POWERS_OF_3 = {1, 3, 9, 27, 81};

    @Override
    public void decode(
        byte[] bytes, int at, int group, float scale, float offset, float[] values, int to) {
      for (int i = 0; i < 32; i++) {
        int index = 32 * group + i;
        int code =
            index < 160
                ? digit(bytes[at + i], group)
                : index < 240
                    ? digit(bytes[at + 32 + index % 16], (index - 160) / 16)
                    : digit(bytes[at + 48 + index % 4], (index - 240) / 4);
        values[to + i] = scale * (code - 1);
      }
    }

    private static int digit(byte fraction, int place) {
      return (((fraction * POWERS_OF_3[place]) & 0xFF) * 3) >> 8;
    }
  }

  /** TQ2_0: each run of 32 bytes holds four groups, from its lowest two bits up. */
  record TwoBits() implements BlockLayout {
    @Override
    public void decode(
        byte[] bytes, int at, int group, float scale, float offset, float[] values, int to) {
      int codes = at + group / 4 * 32;
      for (int i = 0; i < 32; i++) {
        values[to + i] = scale * (bits(bytes[codes + i], group % 4 * 2, 2) - 1);
      }
    }
  }
}
