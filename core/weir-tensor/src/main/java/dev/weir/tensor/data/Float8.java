package dev.weir.tensor.data;

import dev.weir.tensor.DataType;
import java.util.EnumMap;
import java.util.Map;

/** Encodes and decodes the 8-bit floating-point types. */
public final class Float8 {
  private static final int CODES = 256;
  private static final int SIGN = 0x80;
  private static final int E8M0_BIAS = 127;
  private static final byte E8M0_NAN = -1;

  /**
   * A type with a sign, an exponent and a fraction.
   *
   * @param overflow the code after that of the largest finite value
   * @param nan the code that a NaN is given
   */
  record SignedFormat(int fractionBits, int bias, int overflow, int nan) {
    /** The types with no negative zero use its code for their NaN. */
    boolean hasNegativeZero() {
      return nan != SIGN;
    }

    double decode(int code) {
      int unsigned = code & ~SIGN;
      if (code == nan || unsigned == nan || unsigned > overflow) {
        return Double.NaN;
      }
      double size =
          unsigned == overflow ? Double.POSITIVE_INFINITY : magnitude(unsigned, fractionBits, bias);
      return code == unsigned ? size : -size;
    }

    int encode(double value) {
      if (Double.isNaN(value)) {
        return nan;
      }
      int lowestExponent = 1 - bias;
      int exponent = Math.max(Math.getExponent(value), lowestExponent);
      // A significand that rounds up to the next power of two carries into the exponent.
      double significand = Math.rint(Math.scalb(Math.abs(value), fractionBits - exponent));
      int code =
          (int) Math.min(significand + ((exponent - lowestExponent) << fractionBits), overflow);
      return Math.copySign(1, value) < 0 && (code > 0 || hasNegativeZero()) ? code | SIGN : code;
    }
  }

  private static final Map<DataType, SignedFormat> SIGNED =
      Map.of(
          DataType.FLOAT8_E4M3FN, new SignedFormat(3, 7, 0x7F, 0x7F),
          DataType.FLOAT8_E5M2, new SignedFormat(2, 15, 0x7C, 0x7F),
          DataType.FLOAT8_E4M3FNUZ, new SignedFormat(3, 8, SIGN, SIGN),
          DataType.FLOAT8_E5M2FNUZ, new SignedFormat(2, 16, SIGN, SIGN));

  private static final Map<DataType, float[]> VALUES = tabulate();

  private Float8() {}

  /** The value of an element. */
  public static double decode(DataType type, byte bits) {
    return valuesOf(type)[Byte.toUnsignedInt(bits)];
  }

  /**
   * Rounds to nearest, with ties to even. Overflow gives infinity, or NaN in a type that has no
   * infinity. In float8_e8m0fnu, ties round up, and a value that is not positive gives NaN.
   */
  public static byte encode(DataType type, double value) {
    SignedFormat format = SIGNED.get(type);
    if (format != null) {
      return (byte) format.encode(value);
    }
    if (!(value > 0)) {
      return E8M0_NAN;
    }
    int exponent = Math.getExponent(value);
    int nearest = value < Math.scalb(1.5, exponent) ? exponent : exponent + 1;
    return (byte) Math.clamp(nearest + E8M0_BIAS, 0, CODES - 1);
  }

  /** The value of a code that has no sign, in any binary format with subnormal numbers. */
  static double magnitude(int code, int fractionBits, int bias) {
    int exponent = code >> fractionBits;
    int fraction = code - (exponent << fractionBits);
    int significand = exponent == 0 ? fraction : fraction + (1 << fractionBits);
    return Math.scalb((double) significand, Math.max(exponent, 1) - bias - fractionBits);
  }

  /** The value of each code. The caller must not modify the array. */
  static float[] valuesOf(DataType type) {
    float[] values = VALUES.get(type);
    if (values == null) {
      throw new IllegalArgumentException(type + " is not an 8-bit floating-point type");
    }
    return values;
  }

  private static Map<DataType, float[]> tabulate() {
    var tables = new EnumMap<DataType, float[]>(DataType.class);
    SIGNED.forEach(
        (type, format) -> {
          float[] values = new float[CODES];
          for (int code = 0; code < CODES; code++) {
            values[code] = (float) format.decode(code);
          }
          tables.put(type, values);
        });
    float[] powers = new float[CODES];
    for (int code = 0; code < CODES; code++) {
      powers[code] = (byte) code == E8M0_NAN ? Float.NaN : Math.scalb(1f, code - E8M0_BIAS);
    }
    tables.put(DataType.FLOAT8_E8M0FNU, powers);
    return tables;
  }
}
