package dev.weir.runtime.element;

import dev.weir.tensor.DataType;
import java.util.Locale;

/**
 * The Java primitive that holds an element. Unsigned and 16-bit float types are held as their bits.
 */
public enum ElementCarrier {
  BYTE,
  SHORT,
  INT,
  LONG,
  FLOAT,
  DOUBLE;

  /** The carrier of a type. */
  public static ElementCarrier of(DataType type) {
    return switch (type) {
      case BOOL,
          INT8,
          UINT8,
          FLOAT8_E4M3FN,
          FLOAT8_E5M2,
          FLOAT8_E4M3FNUZ,
          FLOAT8_E5M2FNUZ,
          FLOAT8_E8M0FNU ->
          BYTE;
      case INT16, UINT16, FLOAT16, BFLOAT16 -> SHORT;
      case INT32, UINT32 -> INT;
      case INT64, UINT64 -> LONG;
      case FLOAT32 -> FLOAT;
      case FLOAT64 -> DOUBLE;
      case COMPLEX64, COMPLEX128 -> throw new AssertionError("no buffer is complex");
    };
  }

  /** Rejects an element type that has another carrier. */
  public void require(DataType type, String subject) {
    if (of(type) != this) {
      throw new IllegalArgumentException(
          "%s holds %s, which is read and written as %s, not as %s"
              .formatted(subject, type, of(type), this));
    }
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
