package dev.weir.tensor.data;

import dev.weir.tensor.DataType;

/**
 * The values that the codes of one type can have.
 *
 * @param fractionBits those of a floating-point type, or -1 for integers
 * @param minExponent the exponent of the smallest normal number
 */
record CodeGrid(double lowest, double highest, int fractionBits, int minExponent) {
  /**
   * The grid of a tensor's type.
   *
   * @throws IllegalArgumentException if nothing is quantized to that type
   */
  static CodeGrid of(StoredTensor codes) {
    return switch (codes.typeName()) {
      case "float4_e2m1fn" -> floats(6, 1, 0);
      case "float6_e2m3fn" -> floats(7.5, 3, 0);
      case "float6_e3m2fn" -> floats(28, 2, -2);
      case "float8_e3m4" -> floats(15.5, 4, -2);
      case "float8_e4m3" -> floats(240, 3, -6);
      case "float8_e4m3b11fnuz" -> floats(30, 3, -10);
      case "float8_e4m3fn" -> floats(448, 3, -6);
      case "float8_e4m3fnuz" -> floats(240, 3, -7);
      case "float8_e5m2" -> floats(57344, 2, -14);
      case "float8_e5m2fnuz" -> floats(57344, 2, -15);
      case "int2" -> signed(2);
      case "uint2" -> unsigned(2);
      case "int4" -> signed(4);
      case "uint4" -> unsigned(4);
      case "int8", "int16", "int32" -> signed(bits(codes.type()));
      case "uint8", "uint16", "uint32" -> unsigned(bits(codes.type()));
      default ->
          throw new IllegalArgumentException(
              "quantized values cannot have the type " + codes.typeName());
    };
  }

  /** The width of the range, in its largest steps. */
  double levels() {
    return (highest - lowest) / -step(highest);
  }

  private boolean isIntegral() {
    return fractionBits < 0;
  }

  /** The distance from a code to the next one away from zero, negated at an end of the range. */
  double step(double code) {
    double step =
        isIntegral()
            ? 1
            : Math.scalb(1.0, Math.max(minExponent, Math.getExponent(code)) - fractionBits);
    return code <= lowest || code >= highest ? -step : step;
  }

  private static CodeGrid floats(double highest, int fractionBits, int minExponent) {
    return new CodeGrid(-highest, highest, fractionBits, minExponent);
  }

  /** Symmetric quantizers leave the lowest code unused, and so clip at the one above it. */
  private static CodeGrid signed(int bits) {
    double highest = Math.scalb(1.0, bits - 1) - 1;
    return new CodeGrid(-highest, highest, -1, 0);
  }

  private static CodeGrid unsigned(int bits) {
    return new CodeGrid(0, Math.scalb(1.0, bits) - 1, -1, 0);
  }

  private static int bits(DataType type) {
    return type.bytes() * Byte.SIZE;
  }
}
