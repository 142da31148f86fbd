package dev.weir.diff.numerics;

import dev.weir.tensor.DataType;
import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.NormScaling;

/**
 * The root mean squares of two tensors and of their difference, and their cosine similarity, over
 * the elements whose expected value is finite. Sums of squares could overflow, so it does not store
 * those.
 */
final class Moments {
  double expectedRms;

  private long count;
  private double actualRms;
  private double errorRms;
  private double cosine;

  /**
   * Adds two blocks of finite real numbers whose squares fit a double. Otherwise returns false,
   * with no effect.
   */
  boolean tryAddUnscaled(ElementBlock expected, ElementBlock actual) {
    if (!expected.realOnly || !actual.realOnly) {
      return false;
    }
    double[] one = expected.reals();
    double[] other = actual.reals();
    double ee = 0;
    double aa = 0;
    double dd = 0;
    double ea = 0;
    for (int i = 0, end = expected.length; i < end; i++) {
      double e = one[i];
      double a = other[i];
      ee += e * e;
      aa += a * a;
      dd += (a - e) * (a - e);
      ea += e * a;
    }
    if (!isAccurate(ee, expected.type) || !isAccurate(aa, actual.type)) {
      return false;
    }
    addSums(expected.length, ee, aa, dd, ea);
    return true;
  }

  /**
   * Adds {@code n} elements, given as sums of products: {@code e} is expected, {@code a} is actual
   * and {@code d} is their difference.
   */
  void addSums(long n, double ee, double aa, double dd, double ea) {
    double count = (double) n;
    add(
        n,
        Math.sqrt(ee / count),
        Math.sqrt(aa / count),
        Math.sqrt(dd / count),
        cosineOf(ea, ee, aa));
  }

  /** Adds any two blocks, scaling them so that no square overflows or underflows. */
  void addScaled(ElementBlock expected, ElementBlock actual) {
    double eScale = NormScaling.of(expected);
    double aScale = NormScaling.of(actual);
    double dScale = Math.max(eScale, aScale);
    int n = 0;
    double ee = 0;
    double aa = 0;
    double dd = 0;
    double ea = 0;
    for (int i = 0; i < expected.length; i++) {
      if (expected.isFinite(i)) {
        double er = expected.real(i) / eScale;
        double ei = expected.imaginary(i) / eScale;
        n++;
        ee += er * er + ei * ei;
        if (actual.isFinite(i)) {
          double ar = actual.real(i) / aScale;
          double ai = actual.imaginary(i) / aScale;
          double d = ElementMath.distance(expected, actual, i) / dScale;
          aa += ar * ar + ai * ai;
          dd += d * d;
          ea += er * ar + ei * ai;
        }
      }
    }
    if (n > 0) {
      add(
          n,
          Math.sqrt(ee / n) * eScale,
          Math.sqrt(aa / n) * aScale,
          Math.sqrt(dd / n) * dScale,
          cosineOf(ea, ee, aa));
    }
  }

  void merge(Moments next) {
    if (next.count > 0) {
      add(next.count, next.expectedRms, next.actualRms, next.errorRms, next.cosine);
    }
  }

  /** Equal tensors have a cosine of 1, even if they are all zeros. */
  double cosine() {
    return errorRms == 0 ? 1 : Math.clamp(cosine, -1, 1);
  }

  double relativeError() {
    return errorRms == 0 ? 0 : errorRms / expectedRms;
  }

  /** Only the square of a float64 can overflow or underflow a double. */
  private static boolean isAccurate(double squares, DataType type) {
    return type == DataType.FLOAT64 ? NormScaling.isSafe(squares) : Double.isFinite(squares);
  }

  private static double cosineOf(double ea, double ee, double aa) {
    return ea == 0 ? 0 : ea / Math.sqrt(ee) / Math.sqrt(aa);
  }

  private void add(long n, double e, double a, double d, double newCosine) {
    double old = Math.sqrt((double) count / (double) (count + n));
    double fresh = Math.sqrt((double) n / (double) (count + n));
    double bothE = hypot(expectedRms * old, e * fresh);
    double bothA = hypot(actualRms * old, a * fresh);
    if (bothE > 0 && bothA > 0) {
      cosine =
          cosine * (expectedRms * old / bothE) * (actualRms * old / bothA)
              + newCosine * (e * fresh / bothE) * (a * fresh / bothA);
    }
    expectedRms = bothE;
    actualRms = bothA;
    errorRms = hypot(errorRms * old, d * fresh);
    count += n;
  }

  private static double hypot(double x, double y) {
    double squares = x * x + y * y;
    return NormScaling.isSafe(squares) ? Math.sqrt(squares) : Math.hypot(x, y);
  }
}
