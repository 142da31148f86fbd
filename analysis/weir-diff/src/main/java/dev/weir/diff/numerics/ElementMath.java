package dev.weir.diff.numerics;

import dev.weir.tensor.data.ElementBlock;
import java.util.Arrays;

/** Arithmetic on corresponding elements of two blocks of any data types. */
final class ElementMath {
  private ElementMath() {}

  /**
   * The absolute error of two finite elements. It is zero only if they are equal, even for integers
   * beyond 2^53.
   */
  static double distance(ElementBlock expected, ElementBlock actual, int i) {
    double real = (actual.real(i) - expected.real(i)) + (actual.residue(i) - expected.residue(i));
    return modulus(real, actual.imaginary(i) - expected.imaginary(i));
  }

  /**
   * The magnitude, clamped: that of a finite complex number may overflow, which would make every
   * tolerance infinite.
   */
  static double magnitude(ElementBlock block, int i) {
    return Math.min(modulus(block.real(i), block.imaginary(i)), Double.MAX_VALUE);
  }

  /**
   * Whether two elements match when at least one is not finite. NaN matches NaN, and an infinity
   * matches one of the same sign.
   */
  static boolean nonFiniteMatch(ElementBlock expected, ElementBlock actual, int i) {
    return expected.isNan(i)
        ? actual.isNan(i)
        : expected.real(i) == actual.real(i) && expected.imaginary(i) == actual.imaginary(i);
  }

  /** Requires blocks of the same data type. */
  static boolean haveSameBits(ElementBlock expected, ElementBlock actual, int i) {
    long size = expected.type.bytes();
    return expected.bytes.asSlice(i * size, size).mismatch(actual.bytes.asSlice(i * size, size))
        < 0;
  }

  /** A fast test for equal blocks. False does not imply that they differ. */
  static boolean areAllSame(ElementBlock expected, ElementBlock actual) {
    return expected.realOnly
        && actual.realOnly
        && Arrays.equals(expected.reals(), 0, expected.length, actual.reals(), 0, actual.length);
  }

  private static double modulus(double real, double imaginary) {
    return imaginary == 0 ? Math.abs(real) : Math.hypot(real, imaginary);
  }
}
