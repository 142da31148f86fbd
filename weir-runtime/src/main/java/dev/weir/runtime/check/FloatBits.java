package dev.weir.runtime.check;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.weir.tensor.DataType;
import java.lang.foreign.MemorySegment;

/** Floating elements of any width, as their bits with the sign extended. */
final class FloatBits {
  private FloatBits() {}

  /** The bits that are all set in a NaN or an infinity; none for an integer type. */
  static long exponentMask(DataType type) {
    return switch (type) {
      case FLOAT16 -> 0x7C00;
      case BFLOAT16 -> 0x7F80;
      case FLOAT32 -> 0x7F80_0000;
      case FLOAT64 -> 0x7FF0_0000_0000_0000L;
      case INT8, UINT8, INT16, UINT16, INT32, UINT32, INT64, UINT64 -> 0;
    };
  }

  static long read(MemorySegment memory, long at, DataType type) {
    return switch (type.bytes()) {
      case Short.BYTES -> memory.get(JAVA_SHORT_UNALIGNED, at);
      case Integer.BYTES -> memory.get(JAVA_INT_UNALIGNED, at);
      default -> memory.get(JAVA_LONG_UNALIGNED, at);
    };
  }

  /** The value is not finite. */
  static boolean isNan(DataType type, long bits) {
    return (bits & (Long.lowestOneBit(exponentMask(type)) - 1)) != 0;
  }

  /** Names a value that is not finite. */
  static String describe(DataType type, long bits) {
    return isNan(type, bits) ? "NaN" : bits < 0 ? "-Infinity" : "Infinity";
  }
}
