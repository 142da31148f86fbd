package dev.weir.diff.format.numpy;

import dev.weir.diff.file.ElementType;
import dev.weir.tensor.data.Shapes;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The type of an array's items, as the {@code descr} of an npy header gives it. */
sealed interface NpyType {
  /** What {@link #bytes} returns for a type whose items are pickled, or of an unknown size. */
  long UNSIZED = -1;

  /** The size of one item, or {@link #UNSIZED}. */
  long bytes();

  /**
   * A type with no fields.
   *
   * @param code such as {@code f4} or {@code U8}, or the name of one of ml_dtypes' types
   */
  record Plain(ByteOrder order, String code) implements NpyType {
    private static final Pattern SIZED =
        Pattern.compile("([biufcmMSUV])([0-9]{1,10})(?:\\[\\w+])?");

    private static final Pattern ORDER_MARK = Pattern.compile("^[<>|=]");
    private static final Pattern OPAQUE = Pattern.compile("V[0-9]+");

    /** Parses a type such as {@code <f4}. */
    static Plain of(String descr) {
      return new Plain(
          descr.startsWith(">") ? ByteOrder.BIG_ENDIAN : ByteOrder.LITTLE_ENDIAN,
          ORDER_MARK.matcher(descr).replaceFirst(""));
    }

    /** The type of the elements, if they are numbers that Weir reads. */
    Optional<ElementType> elementType() {
      return ElementType.ofNumpy(code);
    }

    boolean isOpaque() {
      return OPAQUE.matcher(code).matches();
    }

    boolean isObject() {
      return code.startsWith("O");
    }

    @Override
    public long bytes() {
      Matcher sized = SIZED.matcher(code);
      if (sized.matches()) {
        return Long.parseLong(sized.group(2)) * (code.startsWith("U") ? Integer.BYTES : 1);
      }
      return ElementType.named(code).map(type -> (long) type.stored().bytes()).orElse(UNSIZED);
    }
  }

  /** A structured type, whose fields follow one another. */
  record Structure(List<Field> fields, long bytes) implements NpyType {
    static Structure of(List<Field> fields) {
      long bytes = 0;
      for (Field field : fields) {
        if (field.type.bytes() == UNSIZED) {
          return new Structure(fields, UNSIZED);
        }
        bytes = Shapes.length(List.of(bytes + field.bytes()));
      }
      return new Structure(fields, bytes);
    }
  }

  /**
   * A field of a structured type.
   *
   * @param name empty for padding
   * @param shape empty unless the field is itself an array
   */
  record Field(String name, NpyType type, List<Long> shape) {
    long bytes() {
      return Shapes.length(List.of(Shapes.length(shape), type.bytes()));
    }
  }
}
