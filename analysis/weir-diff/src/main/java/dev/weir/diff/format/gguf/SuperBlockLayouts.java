package dev.weir.diff.format.gguf;

import static dev.weir.diff.format.gguf.BlockLayout.bits;
import static dev.weir.diff.format.gguf.BlockLayout.half;
import static dev.weir.diff.format.gguf.PackedCodes.expand;
import static dev.weir.diff.format.gguf.PackedCodes.levelsFrom;
import static dev.weir.diff.format.gguf.PackedCodes.unpack;

/**
 * The layouts of the K-quants and IQ4_XS. A block has 256 values, and each group's scale is a small
 * integer times the block's.
 *
 * <p>Codes are packed in runs of 32 bytes. The lowest bits of a run's bytes belong to 32
 * consecutive values, and the next bits to the 32 after them.
 */
final class SuperBlockLayouts {
  private static final float[] FROM_0 = levelsFrom(0);
  private static final float[] FROM_MINUS_4 = levelsFrom(-4);
  private static final float[] FROM_MINUS_32 = levelsFrom(-32);

  private SuperBlockLayouts() {}

  /** Q2_K: 16 bytes with a scale and an offset in each, 64 bytes of codes, and the two units. */
  record TwoBits() implements BlockLayout {
    @Override
    public float scale(byte[] bytes, int at, int group, float unit) {
      return unit * bits(bytes[at + group], 0, 4);
    }

    @Override
    public float offset(byte[] bytes, int at, int group) {
      return -(half(bytes, at + 82) * bits(bytes[at + group], 4, 4));
    }

    @Override
    public void decode(
        byte[] bytes, int at, int group, float scale, float offset, float[] values, int to) {
      int codes = at + 16 + group / 8 * 32 + group % 2 * 16;
      int shift = group / 2 % 4 * 2;
      for (int i = 0; i < 16; i += 8) {
        long eight = unpack(bytes, codes + i, shift, 2);
        expand(eight, FROM_0, scale, offset, values, to + i);
      }
    }
  }

  /** Q3_K: 32 bytes of third bits, 64 of low bits, 12 of six-bit scales, and the unit. */
  record ThreeBits() implements BlockLayout {
    @Override
    public float scale(byte[] bytes, int at, int group, float unit) {
      int low = bits(bytes[at + 96 + group % 8], group / 8 * 4, 4);
      int high = bits(bytes[at + 104 + group % 4], group / 4 * 2, 2);
      return unit * ((low | (high << 4)) - 32);
    }

    @Override
    public void decode(
        byte[] bytes, int at, int group, float scale, float offset, float[] values, int to) {
      int highs = at + group % 2 * 16;
      int lows = highs + 32 + group / 8 * 32;
      int highShift = group / 2;
      int lowShift = group / 2 % 4 * 2;
      for (int i = 0; i < 16; i += 8) {
        long eight =
            unpack(bytes, lows + i, lowShift, 2) | (unpack(bytes, highs + i, highShift, 1) << 2);
        expand(eight, FROM_MINUS_4, scale, offset, values, to + i);
      }
    }
  }

  /** Q4_K: the two units, 12 bytes of six-bit scales and offsets, and 128 bytes of codes. */
  static class FourBits implements BlockLayout {
    @Override
    public final float scale(byte[] bytes, int at, int group, float unit) {
      return unit * sixBits(bytes, at + 4, at + 12, 0, group);
    }

    @Override
    public final float offset(byte[] bytes, int at, int group) {
      return -(half(bytes, at + 2) * sixBits(bytes, at + 8, at + 12, 4, group));
    }

    @Override
    public void decode(
        byte[] bytes, int at, int group, float scale, float offset, float[] values, int to) {
      int codes = at + 16 + group / 2 * 32;
      int shift = group % 2 * 4;
      for (int i = 0; i < 32; i += 8) {
        long eight = unpack(bytes, codes + i, shift, 4);
        expand(eight, FROM_0, scale, offset, values, to + i);
      }
    }

    /**
     * The first four groups have a byte each. The last four have the top two bits of those bytes,
     * above a nibble that is elsewhere.
     */
    private static int sixBits(byte[] bytes, int own, int nibbles, int shift, int group) {
      byte shared = bytes[own + group % 4];
      return group < 4
          ? bits(shared, 0, 6)
          : bits(bytes[nibbles + group % 4], shift, 4) | (bits(shared, 6, 2) << 4);
    }
  }

  /** Q5_K: as Q4_K, with 32 bytes of fifth bits before the codes. */
  static final class FiveBits extends FourBits {
    @Override
    public void decode(
        byte[] bytes, int at, int group, float scale, float offset, float[] values, int to) {
      int highs = at + 16;
      int lows = at + 48 + group / 2 * 32;
      int shift = group % 2 * 4;
      for (int i = 0; i < 32; i += 8) {
        long eight = unpack(bytes, lows + i, shift, 4) | (unpack(bytes, highs + i, group, 1) << 4);
        expand(eight, FROM_0, scale, offset, values, to + i);
      }
    }
  }

  /** Q6_K: 128 bytes of low bits in runs of 64, 64 of high bits, 16 signed scales, and the unit. */
  record SixBits() implements BlockLayout {
    @Override
    public float scale(byte[] bytes, int at, int group, float unit) {
      return unit * bytes[at + 192 + group];
    }

    @Override
    public void decode(
        byte[] bytes, int at, int group, float scale, float offset, float[] values, int to) {
      int lows = at + group / 8 * 64 + group % 4 * 16;
      int highs = at + 128 + group / 8 * 32 + group % 2 * 16;
      int lowShift = group / 4 % 2 * 4;
      int highShift = group / 2 % 4 * 2;
      for (int i = 0; i < 16; i += 8) {
        long eight =
            unpack(bytes, lows + i, lowShift, 4) | (unpack(bytes, highs + i, highShift, 2) << 4);
        expand(eight, FROM_MINUS_32, scale, offset, values, to + i);
      }
    }
  }

  /**
   * IQ4_XS: the unit, 2 bytes of the scales' high bits, 4 of their low bits, and IQ4_NL's codes.
   */
  static final class NonLinear extends FlatLayouts.Nibbles {
    NonLinear() {
      super(8, FlatLayouts.IQ4_LEVELS);
    }

    @Override
    public float scale(byte[] bytes, int at, int group, float unit) {
      int high = bits(bytes[at + 2 + group / 4], group % 4 * 2, 2);
      int low = bits(bytes[at + 4 + group / 2], group % 2 * 4, 4);
      return unit * ((low | (high << 4)) - 32);
    }
  }
}
