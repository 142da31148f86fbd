package dev.weir.diff.numerics;

import dev.weir.tensor.DataType;

/** How far an element may be from the expected one. */
public sealed interface Tolerance {
  /** The default: determined by the coarser data type and the expected tensor's scale. */
  record ByType() implements Tolerance {}

  /** No bit may differ. */
  record Bits() implements Tolerance {}

  /** numpy's rule, with the user's {@code rtol} and {@code atol}. */
  record Fixed(double rtol, double atol) implements Tolerance {
    /** Rejects a value that is negative or not finite. */
    public Fixed {
      if (!(rtol >= 0 && atol >= 0 && Double.isFinite(rtol + atol))) {
        throw new IllegalArgumentException(
            "a tolerance must be finite and not negative, but rtol is "
                + rtol
                + " and atol "
                + atol);
      }
    }
  }

  /**
   * The tolerance for one pair of tensors: {@code rtol * |expected| + rmsFactor * rms(expected) +
   * atol}.
   */
  record Bound(double rtol, double rmsFactor, double atol) {
    static final Bound NONE = new Bound(0, 0, 0);

    /** The part that is the same for every element. */
    double absolute(double rms) {
      return (rmsFactor == 0 ? 0 : rmsFactor * Math.min(rms, Double.MAX_VALUE)) + atol;
    }
  }

  /**
   * The bound for two data types. Integers are always exact, because an id that is nearly right is
   * wrong.
   */
  default Bound boundFor(DataType one, DataType other) {
    if (this instanceof Bits || (one.isIntegral() && other.isIntegral())) {
      return Bound.NONE;
    }
    if (this instanceof Fixed(double rtol, double atol)) {
      return new Bound(rtol, 0, atol);
    }
    if (one == other && needsEqualCodes(one)) {
      return Bound.NONE;
    }
    return defaultBound(one).rtol > defaultBound(other).rtol
        ? defaultBound(one)
        : defaultBound(other);
  }

  /** Whether two tensors that both have this type must be equal by default. */
  static boolean needsEqualCodes(DataType type) {
    return type == DataType.FLOAT8_E4M3FNUZ
        || type == DataType.FLOAT8_E5M2FNUZ
        || type == DataType.FLOAT8_E8M0FNU;
  }

  private static Bound defaultBound(DataType type) {
    return switch (type) {
      case FLOAT64, COMPLEX128 -> new Bound(1e-7, 1e-7, 0);
      case FLOAT32, COMPLEX64 -> new Bound(1.3e-6, 1e-5, 0);
      case FLOAT16 -> new Bound(1e-3, 1e-3, 0);
      case BFLOAT16 -> new Bound(1.6e-2, 1.6e-2, 0);
      case FLOAT8_E4M3FN, FLOAT8_E4M3FNUZ -> new Bound(0x1p-3, 0x1p-3, 0);
      case FLOAT8_E5M2, FLOAT8_E5M2FNUZ -> new Bound(0x1p-2, 0x1p-2, 0);
      // Enough for rounding to the nearest power of two, and too little to reach the next one.
      case FLOAT8_E8M0FNU -> new Bound(0.5 - 0x1p-25, 0, 0);
      case BOOL, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64 -> Bound.NONE;
    };
  }
}
