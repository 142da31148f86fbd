package dev.weir.diff.file;

import dev.weir.tensor.DataType;
import dev.weir.tensor.data.NarrowType;
import dev.weir.tensor.data.Storage;
import dev.weir.tensor.data.StoredTensor;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * An element type under the name that numpy, ml_dtypes or PyTorch gives it.
 *
 * @param stored the type of one stored item, which is uint8 for a narrow type
 * @param perItem how many elements a stored item holds: 2 in {@code float4_e2m1fn_x2}
 */
public record ElementType(String name, DataType stored, @Nullable NarrowType narrow, int perItem) {
  /** Every type. */
  public static final List<ElementType> ALL = all();

  private static final Map<Character, String> NUMPY_KINDS =
      Map.of('i', "int", 'u', "uint", 'f', "float", 'c', "complex");
  private static final Pattern NUMPY_NUMBER = Pattern.compile("[iufc][0-9]{1,2}");

  /** The type with this name, if there is one. */
  public static Optional<ElementType> named(String name) {
    return ALL.stream().filter(type -> type.name.equals(name)).findFirst();
  }

  /** The type with one of numpy's codes, such as {@code f4}, or with one of ml_dtypes' names. */
  public static Optional<ElementType> ofNumpy(String code) {
    String name =
        switch (code) {
          case "b1" -> "bool";
          // numpy saves ml_dtypes' bfloat16 as two opaque bytes, and its float8_e5m2 as a float.
          case "V2" -> "bfloat16";
          case "f1" -> "float8_e5m2";
          default ->
              NUMPY_NUMBER.matcher(code).matches()
                  ? NUMPY_KINDS.get(code.charAt(0))
                      + Byte.SIZE * Integer.parseInt(code.substring(1))
                  : code;
        };
    return named(name).filter(type -> type.perItem == 1);
  }

  /** Views row-major elements that fill a storage exactly. */
  public StoredTensor view(List<Long> shape, Storage bytes, ByteOrder order) {
    if (narrow != null && perItem > 1) {
      return narrow.packed(shape, bytes);
    }
    StoredTensor items = StoredTensor.packed(stored, shape, bytes, order, false);
    return narrow == null ? items : narrow.onePerByte(items);
  }

  @Override
  public String toString() {
    return name;
  }

  private static List<ElementType> all() {
    var all = new ArrayList<ElementType>();
    for (DataType type : DataType.values()) {
      all.add(new ElementType(type.toString(), type, null, 1));
    }
    for (NarrowType type : NarrowType.values()) {
      all.add(new ElementType(type.toString(), DataType.UINT8, type, 1));
      int perByte = Byte.SIZE / type.bits();
      if (perByte > 1) {
        all.add(new ElementType(type + "_x" + perByte, DataType.UINT8, type, perByte));
      }
    }
    return List.copyOf(all);
  }
}
