package dev.weir.tensor.data;

import dev.weir.tensor.DataType;

/** Encodes and decodes the two 8-bit floating-point types. */
public final class Float8 {
  private static final int SIGN = 0x80;
  private static final int NAN = 0x7F;
  private static final int E5M2_INFINITY = 0x7C;

  private Float8() {}

  /** The value of an element. */
  public static double decode(DataType type, byte bits) {
    if (type == DataType.FLOAT8_E5M2) {
      return Float.float16ToFloat((short) (bits << Byte.SIZE));
    }
    int code = bits & ~SIGN & 0xFF;
    return code == NAN ? Double.NaN : Math.copySign(magnitude(code, 3, 7), bits);
  }

  /**
   * Rounds to nearest, with ties to even. Overflow gives infinity, or NaN in the type that has no
   * infinity.
   */
  public static byte encode(DataType type, double value) {
    if (Double.isNaN(value)) {
      return NAN;
    }
    boolean wide = type == DataType.FLOAT8_E5M2;
    int code = 0;
    for (; code < (wide ? E5M2_INFINITY : NAN); code++) {
      double middle =
          wide
              ? (magnitude(code, 2, 15) + magnitude(code + 1, 2, 15)) / 2
              : (magnitude(code, 3, 7) + magnitude(code + 1, 3, 7)) / 2;
      if (Math.abs(value) < middle || (Math.abs(value) == middle && code % 2 == 0)) {
        break;
      }
    }
    return (byte) (Math.copySign(1, value) < 0 ? code | SIGN : code);
  }

  private static double magnitude(int code, int fractionBits, int bias) {
    int exponent = code >> fractionBits;
    int fraction = code - (exponent << fractionBits);
    int significand = exponent == 0 ? fraction : fraction + (1 << fractionBits);
    return Math.scalb((double) significand, Math.max(exponent, 1) - bias - fractionBits);
  }
}
