package dev.weir.sanitizer.numerics;

import java.util.Map;
import java.util.Optional;

/**
 * How finely a floating type divides the real numbers.
 *
 * @param precision the bits of its significand, with the implicit one
 * @param minExponent the exponent of its least normal number
 */
record FloatFormat(int precision, int minExponent) {
  static final FloatFormat FLOAT32 = new FloatFormat(24, -126);

  /** The reference is no better than a float64 result, so only a far larger error can be seen. */
  private static final FloatFormat FLOAT64 = new FloatFormat(40, -1022);

  private static final FloatFormat FLOAT16 = new FloatFormat(11, -14);

  private static final Map<String, FloatFormat> BY_NAME =
      Map.ofEntries(
          Map.entry("float64", FLOAT64),
          Map.entry("complex128", FLOAT64),
          Map.entry("float32", FLOAT32),
          Map.entry("complex64", FLOAT32),
          Map.entry("tfloat32", new FloatFormat(11, -126)),
          Map.entry("float16", FLOAT16),
          Map.entry("complex32", FLOAT16),
          Map.entry("bfloat16", new FloatFormat(8, -126)),
          Map.entry("float8_e4m3fn", new FloatFormat(4, -6)),
          Map.entry("float8_e4m3fnuz", new FloatFormat(4, -7)),
          Map.entry("float8_e5m2", new FloatFormat(3, -14)),
          Map.entry("float8_e5m2fnuz", new FloatFormat(3, -15)),
          Map.entry("float8_e8m0fnu", new FloatFormat(1, -127)));

  static Optional<FloatFormat> named(String name) {
    return Optional.ofNullable(BY_NAME.get(name));
  }

  /** The largest relative error of rounding to it. */
  double unitRoundoff() {
    return Math.scalb(1.0, -precision);
  }

  /** The largest error of rounding a value of this magnitude to it. */
  double halfSpacingAt(double magnitude) {
    return Math.scalb(1.0, Math.max(Math.getExponent(magnitude), minExponent) - precision);
  }

  boolean isCoarserThan(FloatFormat other) {
    return precision < other.precision;
  }
}
