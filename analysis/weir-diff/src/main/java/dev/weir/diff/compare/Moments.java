package dev.weir.diff.compare;

import dev.weir.tensor.DataType;
import dev.weir.tensor.data.ElementBlock;
import dev.weir.tensor.data.NormScaling;

/**
 * The root mean squares of two tensors and of their difference, and their cosine, over the places
 * where the expected one is finite. They are kept as such and not as sums, which could overflow.
 */
final class Moments {
  double expectedRms;

  private long count;
  private double actualRms;
  private double errorRms;
  private double cosine;

  /** Takes two blocks of ordinary numbers, or else does nothing and returns false. */
  boolean addQuickly(ElementBlock expected, ElementBlock actual) {
    if (!expected.plain || !actual.plain) {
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
    if (!isTrue(ee, expected.type) || !isTrue(aa, actual.type)) {
      return false;
    }
    addSums(expected.length, ee, aa, dd, ea);
    return true;
  }

  /** Takes the sums of the squares of so many elements, and of their products. */
  void addSums(long n, double ee, double aa, double dd, double ea) {
    double count = (double) n;
    add(
        n,
        Math.sqrt(ee / count),
        Math.sqrt(aa / count),
        Math.sqrt(dd / count),
        cosineOf(ea, ee, aa));
  }

  /** Takes any numbers. */
  void addCarefully(ElementBlock expected, ElementBlock actual) {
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

  /** Two tensors of zeros point the same way. */
  double cosine() {
    return errorRms == 0 ? 1 : Math.clamp(cosine, -1, 1);
  }

  double relativeError() {
    return errorRms == 0 ? 0 : errorRms / expectedRms;
  }

  /** Only a double's square can overflow or vanish. */
  private static boolean isTrue(double squares, DataType type) {
    return type == DataType.FLOAT64 ? NormScaling.isSafe(squares) : Double.isFinite(squares);
  }

  private static double cosineOf(double ea, double ee, double aa) {
    return ea == 0 ? 0 : ea / Math.sqrt(ee) / Math.sqrt(aa);
  }

  private void add(long n, double e, double a, double d, double newCosine) {
    double old = Math.sqrt((double) count / (double) (count + n));
    double fresh = Math.sqrt((double) n / (double) (count + n));
    double bothE = length(expectedRms * old, e * fresh);
    double bothA = length(actualRms * old, a * fresh);
    if (bothE > 0 && bothA > 0) {
      cosine =
          cosine * (expectedRms * old / bothE) * (actualRms * old / bothA)
              + newCosine * (e * fresh / bothE) * (a * fresh / bothA);
    }
    expectedRms = bothE;
    actualRms = bothA;
    errorRms = length(errorRms * old, d * fresh);
    count += n;
  }

  private static double length(double x, double y) {
    double squares = x * x + y * y;
    return NormScaling.isSafe(squares) ? Math.sqrt(squares) : Math.hypot(x, y);
  }
}
