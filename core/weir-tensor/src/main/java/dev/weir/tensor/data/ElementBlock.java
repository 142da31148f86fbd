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
import java.util.EnumSet;
import java.util.Set;

/**
 * Some elements of any type as doubles, with nothing lost: element {@code i} is {@code real(i) +
 * residue(i) + imaginary(i) * j}. Only a 64-bit integer past 2^53 has a residue.
 */
public final class ElementBlock {
  /** A few of these fit in a core's nearest cache. */
  public static final int CAPACITY = 1024;

  private static final ValueLayout.OfShort SHORT = JAVA_SHORT_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final ValueLayout.OfInt INT = JAVA_INT_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final ValueLayout.OfLong LONG = JAVA_LONG_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final ValueLayout.OfFloat FLOAT = JAVA_FLOAT_UNALIGNED.withOrder(LITTLE_ENDIAN);
  private static final ValueLayout.OfDouble DOUBLE = JAVA_DOUBLE_UNALIGNED.withOrder(LITTLE_ENDIAN);

  private static final Set<DataType> FLOATS =
      EnumSet.range(DataType.FLOAT8_E4M3FN, DataType.FLOAT32);

  public final DataType type;

  /** The elements, for a type whose every value is a float; otherwise it is empty. */
  public final float[] floats;

  /** How many elements it holds now. */
  public int length;

  /** Those elements as they are stored, in little-endian order. */
  public MemorySegment bytes = MemorySegment.NULL;

  /** Whether the real parts say all. */
  public boolean plain;

  /** The residues, or the imaginary parts. */
  private final double[] second;

  private final double[] real;

  /** Whether {@link #real} has yet to be filled from {@link #floats}. */
  private boolean narrow;

  private final short[] shorts;

  /** Makes room for the first elements of so many. */
  public ElementBlock(DataType type, long elements) {
    this.type = type;
    int room = (int) Math.min(elements, CAPACITY);
    real = new double[room];
    second = new double[type.bytes() >= Long.BYTES && type != DataType.FLOAT64 ? room : 0];
    floats = new float[FLOATS.contains(type) ? room : 0];
    shorts = new short[type.bytes() == Short.BYTES ? room : 0];
  }

  /** Takes little-endian elements, which must stay as they are while they are its contents. */
  public void load(MemorySegment elements) {
    bytes = elements;
    length = (int) (elements.byteSize() / type.bytes());
    plain = !type.isComplex();
    narrow = floats.length > 0;
    switch (type) {
      case FLOAT64 -> MemorySegment.copy(bytes, DOUBLE, 0, real, 0, length);
      case FLOAT32 -> MemorySegment.copy(bytes, FLOAT, 0, floats, 0, length);
      case FLOAT16 -> widenHalves(storedShorts(), floats, length);
      case BFLOAT16 -> widenBfloats(storedShorts(), floats, length);
      case FLOAT8_E4M3FN, FLOAT8_E5M2 -> loadFloat8s();
      case COMPLEX64, COMPLEX128 -> loadComplexes();
      case INT64, UINT64 -> loadLongs();
      case BOOL, INT8, UINT8, INT16, UINT16, INT32, UINT32 -> loadIntegers();
    }
  }

  /** An element's real part. */
  public double real(int i) {
    return narrow ? floats[i] : real[i];
  }

  /** Every element's real part, in an array that may be longer. */
  public double[] reals() {
    if (narrow) {
      widenFloats(floats, real, length);
      narrow = false;
    }
    return real;
  }

  /** What rounding an element to a double took from it. */
  public double residue(int i) {
    return plain || type.isComplex() ? 0 : second[i];
  }

  /** An element's imaginary part. */
  public double imaginary(int i) {
    return type.isComplex() ? second[i] : 0;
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
      return new Scalar.Whole(new BigInteger(Long.toUnsignedString(integer(i))));
    }
    if (type.isIntegral()) {
      return new Scalar.Whole(BigInteger.valueOf(integer(i)));
    }
    return type.isComplex() ? new Scalar.Complex(real[i], second[i]) : new Scalar.Real(real(i));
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
    for (int i = 0; i < length; i++) {
      floats[i] = (float) Float8.decode(type, bytes.get(JAVA_BYTE, i));
    }
  }

  private void loadComplexes() {
    boolean wide = type == DataType.COMPLEX128;
    for (int i = 0; i < length; i++) {
      real[i] = wide ? bytes.getAtIndex(DOUBLE, 2L * i) : bytes.getAtIndex(FLOAT, 2L * i);
      second[i] = wide ? bytes.getAtIndex(DOUBLE, 2L * i + 1) : bytes.getAtIndex(FLOAT, 2L * i + 1);
    }
  }

  private void loadIntegers() {
    for (int i = 0; i < length; i++) {
      real[i] = (double) integer(i);
    }
  }

  /** Each half is exact as a double, so their sum's rounding error can be had exactly too. */
  private void loadLongs() {
    for (int i = 0; i < length; i++) {
      long bits = bytes.getAtIndex(LONG, i);
      double high = 0x1p32 * (double) (type == DataType.INT64 ? bits >> 32 : bits >>> 32);
      double low = (double) (bits & 0xFFFF_FFFFL);
      real[i] = high + low;
      second[i] = low - (real[i] - high);
      plain &= second[i] == 0;
    }
  }
}
