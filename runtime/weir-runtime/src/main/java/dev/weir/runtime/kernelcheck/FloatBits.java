package dev.weir.runtime.kernelcheck;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.weir.tensor.DataType;
import dev.weir.tensor.data.Float8;
import java.lang.foreign.MemorySegment;

/** Classifies floating-point elements of any width, given as their sign-extended bits. */
final class FloatBits {
  private FloatBits() {}

  static boolean isFloating(DataType type) {
    return !type.isIntegral() && !type.isComplex();
  }

  static long read(MemorySegment memory, long at, DataType type) {
    return switch (type.bytes()) {
      case Byte.BYTES -> memory.get(JAVA_BYTE, at);
      case Short.BYTES -> memory.get(JAVA_SHORT_UNALIGNED, at);
      case Integer.BYTES -> memory.get(JAVA_INT_UNALIGNED, at);
      default -> memory.get(JAVA_LONG_UNALIGNED, at);
    };
  }

  static double decode(DataType type, long bits) {
    return switch (type) {
      case FLOAT64 -> Double.longBitsToDouble(bits);
      case FLOAT32 -> Float.intBitsToFloat((int) bits);
      case BFLOAT16 -> Float.intBitsToFloat((int) bits << Short.SIZE);
      case FLOAT16 -> Float.float16ToFloat((short) bits);
      default -> Float8.decode(type, (byte) bits);
    };
  }

  static boolean isFinite(DataType type, long bits) {
    return Double.isFinite(decode(type, bits));
  }

  static boolean isNan(DataType type, long bits) {
    return Double.isNaN(decode(type, bits));
  }

  /** Names a value that is not finite. */
  static String describe(DataType type, long bits) {
    return Double.toString(decode(type, bits));
  }
}
