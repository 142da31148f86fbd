package dev.weir.tensor.data;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static java.nio.ByteOrder.LITTLE_ENDIAN;

import dev.weir.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.math.BigInteger;

/**
 * A reusable buffer of decoded elements of any data type, held as doubles with no loss: element
 * {@code i} is {@code real(i) + residue(i) + imaginary(i) * j}. Only a 64-bit integer beyond 2^53
 * has a residue. The fields are public for the comparison loops, which must not modify them.
 */
public final class ElementBlock {
  /** The most elements in a block. A few blocks fit in a core's L1 cache. */
  public static final int CAPACITY = 1024;

  private static final ValueLayout.OfShort SHORT = JAVA_SHORT_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final ValueLayout.OfInt INT = JAVA_INT_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final ValueLayout.OfLong LONG = JAVA_LONG_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final ValueLayout.OfFloat FLOAT = JAVA_FLOAT_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final ValueLayout.OfDouble DOUBLE = JAVA_DOUBLE_UNALIGNED.withOrder(LITTLE_ENDIAN);

  /** The data type of the elements. */
  public final DataType type;

  /** The elements, if a float can hold every value of the type; otherwise an empty array. */
  public final float[] floats;

  /** The number of elements that are loaded. */
  public int length;

  /** The loaded elements' raw bytes, in little-endian order. */
  public MemorySegment bytes = MemorySegment.NULL;

  /** Whether every residue and imaginary part is zero. */
  public boolean realOnly;

  /** The residues, or the imaginary parts. */
  private final double[] residueOrImaginary;

  private final double[] real;

  /** Whether {@link #real} has yet to be filled from {@link #floats}. */
  private boolean wideningPending;

  private final short[] shorts;

  /**
   * Creates a block for a tensor of the given length, with room for at most {@link #CAPACITY}
   * elements.
   */
  public ElementBlock(DataType type, long elements) {
    this.type = type;
    int room = (int) Math.min(elements, CAPACITY);
    real = new double[room];
    residueOrImaginary =
        new double[type.bytes() >= Long.BYTES && type != DataType.FLOAT64 ? room : 0];
    floats = new float[!type.isIntegral() && type.bytes() <= Float.BYTES ? room : 0];
    shorts = new short[type.bytes() == Short.BYTES ? room : 0];
  }

  /** Decodes little-endian elements. The segment must not change until the next call. */
  public void load(MemorySegment elements) {
    bytes = elements;
    length = (int) (elements.byteSize() / type.bytes());
    realOnly = !type.isComplex();
    wideningPending = floats.length > 0;
    switch (type) {
      case FLOAT64 -> MemorySegment.copy(bytes, DOUBLE, 0, real, 0, length);
      case FLOAT32 -> MemorySegment.copy(bytes, FLOAT, 0, floats, 0, length);
      case FLOAT16 -> widenHalves(storedShorts(), floats, length);
      case BFLOAT16 -> widenBfloats(storedShorts(), floats, length);
      case FLOAT8_E4M3FN, FLOAT8_E5M2, FLOAT8_E4M3FNUZ, FLOAT8_E5M2FNUZ, FLOAT8_E8M0FNU ->
          loadFloat8s();
      case COMPLEX64, COMPLEX128 -> loadComplexes();
      case INT64, UINT64 -> loadLongs();
      case BOOL, INT8, UINT8, INT16, UINT16, INT32, UINT32 -> loadIntegers();
    }
  }

  /** An element's real part. */
  public double real(int i) {
    return wideningPending ? floats[i] : real[i];
  }

  /** Every element's real part, in an array that may be longer. */
  public double[] reals() {
    if (wideningPending) {
      widenFloats(floats, real, length);
      wideningPending = false;
    }
    return real;
  }

  /** The error of rounding an element to a double. */
  public double residue(int i) {
    return realOnly || type.isComplex() ? 0 : residueOrImaginary[i];
  }

  /** An element's imaginary part. */
  public double imaginary(int i) {
    return type.isComplex() ? residueOrImaginary[i] : 0;
  }

  /** Whether neither part of an element is a NaN or an infinity. */
  public boolean isFinite(int i) {
    return Double.isFinite(real(i)) && Double.isFinite(imaginary(i));
  }

  /** Whether either part of an element is a NaN. */
  public boolean isNan(int i) {
    return Double.isNaN(real(i)) || Double.isNaN(imaginary(i));
  }

  /** An element of an integral type; for an unsigned 64-bit one, its bits. */
  public long integer(int i) {
    return switch (type) {
      case BOOL -> bytes.get(JAVA_BYTE, i) == 0 ? 0 : 1;
      case INT8 -> bytes.get(JAVA_BYTE, i);
      case UINT8 -> Byte.toUnsignedLong(bytes.get(JAVA_BYTE, i));
      case INT16 -> bytes.getAtIndex(SHORT, i);
      case UINT16 -> Short.toUnsignedLong(bytes.getAtIndex(SHORT, i));
      case INT32 -> bytes.getAtIndex(INT, i);
      case UINT32 -> Integer.toUnsignedLong(bytes.getAtIndex(INT, i));
      default -> bytes.getAtIndex(LONG, i);
    };
  }

  /** An element, exactly. */
  public Scalar value(int i) {
    if (type == DataType.UINT64) {
      return new Scalar.Integral(new BigInteger(Long.toUnsignedString(integer(i))));
    }
    if (type.isIntegral()) {
      return new Scalar.Integral(BigInteger.valueOf(integer(i)));
    }
    return type.isComplex()
        ? new Scalar.Complex(real[i], residueOrImaginary[i])
        : new Scalar.Real(real(i));
  }

  private short[] storedShorts() {
    MemorySegment.copy(bytes, SHORT, 0, shorts, 0, length);
    return shorts;
  }

  private static void widenFloats(float[] from, double[] to, int count) {
    for (int i = 0; i < count; i++) {
      to[i] = from[i];
    }
  }

  private static void widenHalves(short[] from, float[] to, int count) {
    for (int i = 0; i < count; i++) {
      to[i] = Float.float16ToFloat(from[i]);
    }
  }

  private static void widenBfloats(short[] from, float[] to, int count) {
    for (int i = 0; i < count; i++) {
      to[i] = Float.intBitsToFloat(from[i] << Short.SIZE);
    }
  }

  private void loadFloat8s() {
    float[] values = Float8.valuesOf(type);
    for (int i = 0; i < length; i++) {
      floats[i] = values[Byte.toUnsignedInt(bytes.get(JAVA_BYTE, i))];
    }
  }

  private void loadComplexes() {
    boolean wide = type == DataType.COMPLEX128;
    for (int i = 0; i < length; i++) {
      real[i] = wide ? bytes.getAtIndex(DOUBLE, 2L * i) : bytes.getAtIndex(FLOAT, 2L * i);
      residueOrImaginary[i] =
          wide ? bytes.getAtIndex(DOUBLE, 2L * i + 1) : bytes.getAtIndex(FLOAT, 2L * i + 1);
    }
  }

  private void loadIntegers() {
    for (int i = 0; i < length; i++) {
      real[i] = (double) integer(i);
    }
  }

  /**
   * Each 32-bit half is exact as a double, so the rounding error of their sum can be computed
   * exactly.
   */
  private void loadLongs() {
    for (int i = 0; i < length; i++) {
      long bits = bytes.getAtIndex(LONG, i);
      double high = 0x1p32 * (double) (type == DataType.INT64 ? bits >> 32 : bits >>> 32);
      double low = (double) (bits & 0xFFFF_FFFFL);
      real[i] = high + low;
      residueOrImaginary[i] = low - (real[i] - high);
      realOnly &= residueOrImaginary[i] == 0;
    }
  }
}
