package dev.weir.tensor;

import java.util.Arrays;
import java.util.Locale;
import java.util.Optional;

/** The type of a buffer's or a tensor's elements. */
public enum DataType {
  /** A byte, in which any value other than zero is true. */
  BOOL(1),
  INT8(1),
  UINT8(1),
  INT16(2),
  UINT16(2),
  INT32(4),
  UINT32(4),
  INT64(8),
  UINT64(8),
  /** Four bits of exponent and three of fraction. It has a NaN, and no infinity. */
  FLOAT8_E4M3FN(1),
  /** The upper half of a {@link #FLOAT16}. */
  FLOAT8_E5M2(1),
  FLOAT16(2),
  BFLOAT16(2),
  FLOAT32(4),
  FLOAT64(8),
  /** Two {@link #FLOAT32}s, the real part first. For tensors only. */
  COMPLEX64(8),
  /** Two {@link #FLOAT64}s, the real part first. For tensors only. */
  COMPLEX128(16),
  /** Four bits of exponent and three of fraction. It has one NaN, one zero, and no infinity. */
  FLOAT8_E4M3FNUZ(1),
  /** Five bits of exponent and two of fraction. It has one NaN, one zero, and no infinity. */
  FLOAT8_E5M2FNUZ(1),
  /** A power of two from 2^-127 to 2^127, or a NaN: the scale of a block of narrow values. */
  FLOAT8_E8M0FNU(1);

  private final int bytes;

  DataType(int bytes) {
    this.bytes = bytes;
  }

  /** The type whose {@link #toString} is {@code name}, if there is one. */
  public static Optional<DataType> named(String name) {
    return Arrays.stream(values()).filter(type -> type.toString().equals(name)).findFirst();
  }

  /** The size of one element, in bytes. */
  public int bytes() {
    return bytes;
  }

  /** Whether it is an integer type, or {@link #BOOL}. */
  public boolean isIntegral() {
    return compareTo(UINT64) <= 0;
  }

  /** Whether an element has a real and an imaginary part. */
  public boolean isComplex() {
    return this == COMPLEX64 || this == COMPLEX128;
  }

  /** The name that numpy and PyTorch use, such as {@code float32}. */
  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
