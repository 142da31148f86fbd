package dev.weir.runtime.element;

import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Float8;
import dev.weir.tensor.data.Floats;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Converts a number to the bytes of one element. */
public final class FillPattern {
  private FillPattern() {}

  /**
   * A floating-point type rounds to nearest, through {@code float} for the 16-bit types. An integer
   * type must hold the value exactly.
   */
  public static byte[] of(DataType type, Number value) {
    ByteBuffer bytes = ByteBuffer.allocate(type.bytes()).order(ByteOrder.nativeOrder());
    return (switch (type) {
          case FLOAT64 -> bytes.putDouble(value.doubleValue());
          case FLOAT32 -> bytes.putFloat(value.floatValue());
          case FLOAT16, BFLOAT16 -> bytes.putShort((short) Floats.bitsOf(type, value.floatValue()));
          case FLOAT8_E4M3FN, FLOAT8_E5M2, FLOAT8_E4M3FNUZ, FLOAT8_E5M2FNUZ, FLOAT8_E8M0FNU ->
              bytes.put(Float8.encode(type, value.doubleValue()));
          case COMPLEX64, COMPLEX128 -> throw new AssertionError("no buffer is complex");
          case BOOL, INT8, UINT8 -> bytes.put((byte) exact(type, value));
          case INT16, UINT16 -> bytes.putShort((short) exact(type, value));
          case INT32, UINT32 -> bytes.putInt((int) exact(type, value));
          case INT64, UINT64 -> bytes.putLong(exact(type, value));
        })
        .array();
  }

  /** An unsigned type also accepts its carrier's negative values, as bit patterns. */
  private static long exact(DataType type, Number value) {
    boolean unsigned = type.name().startsWith("U");
    int bits = 8 * type.bytes();
    try {
      boolean binary = value instanceof Double || value instanceof Float;
      BigInteger whole =
          (binary ? new BigDecimal(value.doubleValue()) : new BigDecimal(value.toString()))
              .toBigIntegerExact();
      boolean fits =
          whole.bitLength() < bits || (unsigned && whole.signum() > 0 && whole.bitLength() == bits);
      if (type == DataType.BOOL ? whole.signum() >= 0 && whole.bitLength() <= 1 : fits) {
        return whole.longValue();
      }
    } catch (ArithmeticException | NumberFormatException _) {
      // A fraction, a NaN or an infinity: refused below, like a value that is too large.
    }
    throw new IllegalArgumentException(
        "cannot fill with " + value + ", which is not a valid " + type);
  }
}
