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

  /** The bits that are all set in a NaN or an infinity; none for an integer type. */
  static long exponentMask(DataType type) {
    return switch (type) {
      case FLOAT8_E4M3FN -> 0x7F;
      case FLOAT8_E5M2 -> 0x7C;
      case FLOAT16 -> 0x7C00;
      case BFLOAT16 -> 0x7F80;
      case FLOAT32 -> 0x7F80_0000;
      case FLOAT64 -> 0x7FF0_0000_0000_0000L;
      default -> 0;
    };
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

  /** Whether a value that is not finite is a NaN. */
  static boolean isNan(DataType type, long bits) {
    return type == DataType.FLOAT8_E4M3FN
        || (bits & (Long.lowestOneBit(exponentMask(type)) - 1)) != 0;
  }

  /** Names a value that is not finite. */
  static String describe(DataType type, long bits) {
    return isNan(type, bits) ? "NaN" : bits < 0 ? "-Infinity" : "Infinity";
  }
}
