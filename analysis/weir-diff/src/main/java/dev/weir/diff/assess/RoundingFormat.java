package dev.weir.diff.assess;

import dev.weir.tensor.DataType;
import java.util.Arrays;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A floating-point format that values are rounded to, from the finest to the coarsest. */
enum RoundingFormat {
  /** Integers, which are not rounded. */
  EXACT(1074, -1022),
  FLOAT64(53, -1022),
  FLOAT32(24, -126),
  TFLOAT32(11, -126),
  FLOAT16(11, -14),
  BFLOAT16(8, -126),
  FLOAT8_E4M3FNUZ(4, -7),
  FLOAT8_E4M3FN(4, -6),
  FLOAT8_E5M2FNUZ(3, -15),
  FLOAT8_E5M2(3, -14);

  private final double unitRoundoff;
  private final int minExponent;

  RoundingFormat(int significandBits, int minExponent) {
    unitRoundoff = Math.scalb(1.0, -significandBits);
    this.minExponent = minExponent;
  }

  static RoundingFormat of(DataType type) {
    return switch (type) {
      case FLOAT64, COMPLEX128 -> FLOAT64;
      case FLOAT32, COMPLEX64 -> FLOAT32;
      case FLOAT16 -> FLOAT16;
      case BFLOAT16 -> BFLOAT16;
      case FLOAT8_E4M3FN -> FLOAT8_E4M3FN;
      case FLOAT8_E5M2 -> FLOAT8_E5M2;
      case FLOAT8_E4M3FNUZ -> FLOAT8_E4M3FNUZ;
      case FLOAT8_E5M2FNUZ -> FLOAT8_E5M2FNUZ;
      // A scale's next value is twice as large, which must never pass as round-off.
      case FLOAT8_E8M0FNU -> EXACT;
      case BOOL, INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64 -> EXACT;
    };
  }

  /** The format that a dump names. An unknown name explains no error. */
  static RoundingFormat named(@Nullable String name) {
    if (name == null) {
      return EXACT;
    }
    return Arrays.stream(values())
        .filter(format -> name.startsWith(format.toString()))
        .findFirst()
        .orElseGet(() -> DataType.named(name).map(RoundingFormat::of).orElse(EXACT));
  }

  RoundingFormat coarser(RoundingFormat other) {
    return compareTo(other) >= 0 ? this : other;
  }

  /** Whether it has fewer bits than float32, in which kernels then usually add up. */
  boolean isReduced() {
    return compareTo(FLOAT32) > 0;
  }

  /** The largest relative error of one rounding. */
  double unitRoundoff() {
    return this == EXACT ? 0 : unitRoundoff;
  }

  /** The distance between the representable numbers around a value. */
  double ulp(double value) {
    return Math.scalb(2 * unitRoundoff(), Math.max(minExponent, Math.getExponent(value)));
  }

  /** The relative error that underflow can cause in a tensor of this size. */
  double underflowError(double rms) {
    return rms == 0 ? 0 : ulp(0) / rms;
  }

  /** Whether a finite value needs no rounding. */
  boolean represents(double value) {
    double steps = value / ulp(value);
    return steps == Math.rint(steps);
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
