package dev.weir.dump.format;

import dev.weir.tensor.DataType;
import java.util.Arrays;
import java.util.Optional;

/** Maps data types to and from their names in a safetensors header. */
public final class SafetensorsTypes {
  private SafetensorsTypes() {}

  /** The format has no name for complex128, which is stored as pairs of float64. */
  public static String nameOf(DataType type) {
    return switch (type) {
      case BOOL -> "BOOL";
      case INT8, INT16, INT32, INT64 -> "I" + Byte.SIZE * type.bytes();
      case UINT8, UINT16, UINT32, UINT64 -> "U" + Byte.SIZE * type.bytes();
      case FLOAT8_E4M3FN -> "F8_E4M3";
      case FLOAT8_E5M2 -> "F8_E5M2";
      case FLOAT8_E4M3FNUZ -> "F8_E4M3FNUZ";
      case FLOAT8_E5M2FNUZ -> "F8_E5M2FNUZ";
      case FLOAT8_E8M0FNU -> "F8_E8M0";
      case FLOAT16 -> "F16";
      case BFLOAT16 -> "BF16";
      case FLOAT32 -> "F32";
      case FLOAT64, COMPLEX128 -> "F64";
      case COMPLEX64 -> "C64";
    };
  }

  /** The data type with this name, if Weir supports it. */
  public static Optional<DataType> typeOf(String name) {
    return Arrays.stream(DataType.values()).filter(type -> nameOf(type).equals(name)).findFirst();
  }
}
