package dev.weir.tensor.data;

import dev.weir.tensor.DataType;

/**
 * Converts to and from the bits of float16 and bfloat16. Rounding is to nearest, with ties to even.
 * Overflow gives an infinity, and a NaN stays a NaN.
 */
public final class Halves {
  private Halves() {}

  /** Whether a type is one of the two. The other methods accept no other. */
  public static boolean isHalf(DataType type) {
    return type == DataType.FLOAT16 || type == DataType.BFLOAT16;
  }

  /** The exact value of an element. */
  public static float toFloat(DataType type, short bits) {
    return type == DataType.FLOAT16
        ? Float.float16ToFloat(bits)
        : Float.intBitsToFloat(bits << Short.SIZE);
  }

  /** The element that is nearest to a value. */
  public static short fromFloat(DataType type, float value) {
    return type == DataType.FLOAT16 ? Float.floatToFloat16(value) : toBfloat16(value);
  }

  /**
   * Rounding to the nearest float first could land on a tie that the value is not. Rounding to the
   * odd neighbour cannot, so the second rounding gives what a single one would.
   */
  static short fromDouble(DataType type, double value) {
    float nearest = (float) value;
    if (nearest != value && (Float.floatToRawIntBits(nearest) & 1) == 0) {
      nearest = Math.nextAfter(nearest, value);
    }
    return fromFloat(type, nearest);
  }

  static void narrow(DataType type, float[] from, int first, short[] to, int count) {
    if (type == DataType.FLOAT16) {
      for (int i = 0; i < count; i++) {
        to[i] = Float.floatToFloat16(from[first + i]);
      }
    } else {
      for (int i = 0; i < count; i++) {
        to[i] = toBfloat16(from[first + i]);
      }
    }
  }

  /** It starts from the canonical NaN, since rounding another could carry into the sign. */
  private static short toBfloat16(float value) {
    int bits = Float.floatToIntBits(value);
    int halfToEven = 0x7FFF + ((bits >>> Short.SIZE) & 1);
    return (short) ((bits + halfToEven) >>> Short.SIZE);
  }
}
