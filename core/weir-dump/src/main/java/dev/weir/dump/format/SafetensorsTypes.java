package dev.weir.dump.format;

import dev.weir.tensor.DataType;
import java.util.Arrays;
import java.util.Optional;

/** What safetensors calls each data type. */
public final class SafetensorsTypes {
  private SafetensorsTypes() {}

  /** It has no name for complex128, which is given that of its parts. */
  public static String nameOf(DataType type) {
    return switch (type) {
      case BOOL -> "BOOL";
      case INT8, INT16, INT32, INT64 -> "I" + Byte.SIZE * type.bytes();
      case UINT8, UINT16, UINT32, UINT64 -> "U" + Byte.SIZE * type.bytes();
      case FLOAT8_E4M3FN -> "F8_E4M3";
      case FLOAT8_E5M2 -> "F8_E5M2";
      case FLOAT16 -> "F16";
      case BFLOAT16 -> "BF16";
      case FLOAT32 -> "F32";
      case FLOAT64, COMPLEX128 -> "F64";
      case COMPLEX64 -> "C64";
    };
  }

  /** The type of a name, if Weir has it. */
  public static Optional<DataType> typeOf(String name) {
    return Arrays.stream(DataType.values()).filter(type -> nameOf(type).equals(name)).findFirst();
  }
}
