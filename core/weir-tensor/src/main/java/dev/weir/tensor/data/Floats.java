package dev.weir.tensor.data;

import dev.weir.tensor.DataType;

/** Rounds doubles to the other floating-point types. */
public final class Floats {
  private Floats() {}

  /** Whether a type is neither integral nor complex. */
  public static boolean isFloat(DataType type) {
    return !type.isIntegral() && !type.isComplex();
  }

  /**
   * The bits of the nearest value of a type. The 16-bit types are rounded through float. For a
   * complex type these are the bits of one component, and for an integral type the result is 1
   * unless the value is zero.
   */
  public static long bitsOf(DataType type, double value) {
    return switch (type) {
      case FLOAT64, COMPLEX128 -> Double.doubleToRawLongBits(value);
      case FLOAT32, COMPLEX64 -> Float.floatToRawIntBits((float) value);
      case FLOAT16 -> Float.floatToFloat16((float) value);
      case BFLOAT16 -> Short.toUnsignedInt(Halves.fromFloat(type, (float) value));
      case FLOAT8_E4M3FN, FLOAT8_E5M2, FLOAT8_E4M3FNUZ, FLOAT8_E5M2FNUZ, FLOAT8_E8M0FNU ->
          Float8.encode(type, value);
      default -> value == 0 ? 0 : 1;
    };
  }
}
