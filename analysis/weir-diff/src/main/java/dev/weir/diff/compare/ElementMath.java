package dev.weir.diff.compare;

import dev.weir.tensor.data.ElementBlock;
import java.util.Arrays;

/** Arithmetic on one element of each of two blocks, whatever their types. */
final class ElementMath {
  private ElementMath() {}

  /** Both are finite. It is zero only if they are equal, also for integers past 2^53. */
  static double distance(ElementBlock expected, ElementBlock actual, int i) {
    double real = (actual.real(i) - expected.real(i)) + (actual.residue(i) - expected.residue(i));
    return modulus(real, actual.imaginary(i) - expected.imaginary(i));
  }

  /** A finite complex number's may overflow, and would then make every tolerance infinite. */
  static double magnitude(ElementBlock block, int i) {
    return Math.min(modulus(block.real(i), block.imaginary(i)), Double.MAX_VALUE);
  }

  /** One is not finite. NaN matches NaN, and an infinity the one of its sign. */
  static boolean matchOddly(ElementBlock expected, ElementBlock actual, int i) {
    return expected.isNan(i)
        ? actual.isNan(i)
        : expected.real(i) == actual.real(i) && expected.imaginary(i) == actual.imaginary(i);
  }

  /** They have one type. */
  static boolean haveSameBits(ElementBlock expected, ElementBlock actual, int i) {
    long size = expected.type.bytes();
    return expected.bytes.asSlice(i * size, size).mismatch(actual.bytes.asSlice(i * size, size))
        < 0;
  }

  /** True only if no element of the two differs; false says nothing. */
  static boolean areAllSame(ElementBlock expected, ElementBlock actual) {
    return expected.plain
        && actual.plain
        && Arrays.equals(expected.reals(), 0, expected.length, actual.reals(), 0, actual.length);
  }

  private static double modulus(double real, double imaginary) {
    return imaginary == 0 ? Math.abs(real) : Math.hypot(real, imaginary);
  }
}
