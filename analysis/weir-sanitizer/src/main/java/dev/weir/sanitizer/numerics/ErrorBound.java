package dev.weir.sanitizer.numerics;

import dev.weir.trace.ComparedElement;
import dev.weir.trace.TraceEvent.Recomputed.Arithmetic;

/**
 * The largest error that round-off explains in one element of an operator's result. {@code
 * docs/guides/checking-precision.md} gives the rule.
 *
 * <p>Rounding errors of random signs grow with the square root of a sum's length. Those of a sum of
 * equal terms have one sign, and grow with the length itself, but only in proportion to the sum's
 * value. Each bound has both parts. Where a sum is only a step on the way to the result, its value
 * is not known, and the scale stands in for it.
 */
final class ErrorBound {
  /** The square of a smaller number underflows float32, as it may inside any norm. */
  private static final double UNDERFLOW = 0x1p-60;

  /** Winograd's and Fourier transforms lose more than a direct convolution does. */
  private static final int FAST_CONVOLUTION_FACTOR = 4;

  private final Arithmetic arithmetic;
  private final FloatFormat result;
  private final FloatFormat compute;
  private final double value;
  private final double scale;
  private final double terms;
  private final double stores;

  private ErrorBound(
      Arithmetic arithmetic, ComparedElement element, FloatFormat result, FloatFormat compute) {
    this.arithmetic = arithmetic;
    this.result = result;
    this.compute = compute;
    value = Double.isFinite(element.expected()) ? Math.abs(element.expected()) : 0;
    scale = Math.max(element.scale(), value);
    terms = (double) Math.max(element.terms(), 1);
    stores = (double) element.stores();
  }

  /** The bound for an element of the type {@code result}, which was computed in {@code compute}. */
  static double of(
      Arithmetic arithmetic, ComparedElement element, FloatFormat result, FloatFormat compute) {
    return new ErrorBound(arithmetic, element, result, compute).total();
  }

  private double total() {
    boolean isNarrow = compute.isCoarserThan(FloatFormat.FLOAT32);
    FloatFormat accumulator = isNarrow ? FloatFormat.FLOAT32 : compute;
    return result.halfSpacingAt(value)
        + accumulator.unitRoundoff() * accumulatorUnits()
        + (isNarrow ? compute.unitRoundoff() * narrowUnits() : 0)
        + underflow();
  }

  /** The round-off of arithmetic in float32 or float64, in units of that type. */
  private double accumulatorUnits() {
    double root = Math.sqrt(terms);
    return switch (arithmetic) {
      // A conversion to a narrow type may round to float32 first.
      case EXACT -> result.isCoarserThan(FloatFormat.FLOAT32) ? value : 0;
      case ELEMENTWISE -> 32 * scale;
      case SUM -> (8 + 2 * root) * scale + terms / 2 * value;
      case CONVOLUTION -> FAST_CONVOLUTION_FACTOR * (8 + 2 * root) * scale + terms / 2 * value;
      case NORMALIZATION -> (16 + 2 * root + Math.max(terms - 64, 0) / 2) * scale;
      case GENERAL -> (256 + 8 * root + terms / 2) * scale;
    };
  }

  /** The round-off of the intermediate values that are held in a narrow type, in its units. */
  private double narrowUnits() {
    double drift = stores / 2 * value;
    return switch (arithmetic) {
      case EXACT -> 0;
      case ELEMENTWISE -> 4 * scale;
      case SUM, CONVOLUTION -> {
        if (compute.isCoarserThan(result)) {
          yield 4 * scale; // both factors of each product may have been truncated
        }
        // Terms of random signs leave a sum of about their magnitudes over the root of their count.
        double share = stores == 0 ? Math.min(1, 8 / Math.sqrt(terms)) : 1 + stores / 4;
        yield share * scale + 2 * value + drift;
      }
      case NORMALIZATION -> (4 + Math.sqrt(stores)) * scale + drift;
      case GENERAL -> (stores == 0 ? 8 : 16 + Math.sqrt(stores)) * scale + drift;
    };
  }

  /** A kernel may flush float32's subnormal numbers, and float16's have few bits. */
  private double underflow() {
    if (arithmetic == Arithmetic.EXACT) {
      return result.minExponent() > FloatFormat.FLOAT32.minExponent() ? 0 : Float.MIN_NORMAL;
    }
    return UNDERFLOW * Math.sqrt(terms) + (4 + stores) * compute.halfSpacingAt(0);
  }
}
