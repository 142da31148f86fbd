package dev.weir.diff.format.gguf;

/**
 * Where a quantized block keeps its codes and scales. A block is made of groups of consecutive
 * values, and each value is {@code scale * level + offset}: the scale and offset of its group, and
 * the level that its code stands for.
 *
 * <p>Every method takes the little-endian block that starts at {@code bytes[at]}.
 */
interface BlockLayout {
  /**
   * A group's scale.
   *
   * @param unit the scale of the whole block
   */
  default float scale(byte[] bytes, int at, int group, float unit) {
    return unit;
  }

  /** A group's offset. Adding a negative zero changes nothing, not even the sign of a zero. */
  default float offset(byte[] bytes, int at, int group) {
    return -0f;
  }

  /** Writes a group's values to {@code values[to]} and onward. */
  void decode(byte[] bytes, int at, int group, float scale, float offset, float[] values, int to);

  /** The float16 at an index. */
  static float half(byte[] bytes, int at) {
    return Float.float16ToFloat((short) ((bytes[at] & 0xFF) | (bytes[at + 1] << 8)));
  }

  /** The 32 bits at an index. */
  static int word(byte[] bytes, int at) {
    return (bytes[at] & 0xFF)
        | ((bytes[at + 1] & 0xFF) << 8)
        | ((bytes[at + 2] & 0xFF) << 16)
        | (bytes[at + 3] << 24);
  }

  /** Some adjacent bits of a byte, of which the lowest is at {@code shift}. */
  static int bits(byte packed, int shift, int count) {
    return (packed >> shift) & ((1 << count) - 1);
  }
}
