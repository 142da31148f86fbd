package dev.weir.opencl;

import static java.util.stream.Collectors.joining;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel;
import dev.weir.tensor.DataType;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A built kernel's real parameters: those that the {@link Kernel} declares, and then perhaps one
 * {@code local} pointer for the grid's local memory.
 */
record Signature(List<Argument> arguments) {
  private static final int ARGUMENT_COUNT = 0x1191;
  private static final int ADDRESS_QUALIFIER = 0x1196;
  private static final int TYPE_NAME = 0x1198;
  private static final int TYPE_QUALIFIER = 0x1199;
  private static final int NAME = 0x119A;
  private static final int GLOBAL = 0x119B;
  private static final long CONST = 1;

  private static final Set<String> BUILT_IN =
      Set.of(
          "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float",
          "double");

  /** In the order of OpenCL's constants. */
  enum Space {
    GLOBAL,
    LOCAL,
    CONSTANT,
    PRIVATE
  }

  record Argument(Space space, boolean isConst, String type, String name) {
    boolean isBuffer() {
      return (space == Space.GLOBAL || space == Space.CONSTANT) && type.endsWith("*");
    }

    @Override
    public String toString() {
      String qualifier =
          switch (space) {
            case GLOBAL -> type.endsWith("*") ? (isConst ? "global const " : "global ") : "";
            case LOCAL -> "local ";
            case CONSTANT -> "constant ";
            case PRIVATE -> "";
          };
      return qualifier + type + " " + name;
    }
  }

  static Signature of(long kernel) {
    return new Signature(
        IntStream.range(0, Cl.GET_KERNEL_INFO.queryInt(kernel, ARGUMENT_COUNT))
            .mapToObj(
                i ->
                    new Argument(
                        Space.values()[
                            Cl.GET_ARGUMENT_INFO.queryInt(kernel, i, ADDRESS_QUALIFIER) - GLOBAL],
                        (Cl.GET_ARGUMENT_INFO.queryLong(kernel, i, TYPE_QUALIFIER) & CONST) != 0,
                        Cl.GET_ARGUMENT_INFO.queryText(kernel, i, TYPE_NAME),
                        Cl.GET_ARGUMENT_INFO.queryText(kernel, i, NAME)))
            .toList());
  }

  boolean takesLocalMemory() {
    return !arguments.isEmpty() && arguments.getLast().space == Space.LOCAL;
  }

  /** Refuses a kernel whose declared parameters would pass this one the wrong thing. */
  void check(Kernel kernel) {
    List<Kernel.Parameter> declared = kernel.parameters();
    int count = arguments.size() - (takesLocalMemory() ? 1 : 0);
    String fault =
        count == declared.size()
            ? null
            : "it declares " + declared.size() + " parameters, and the source has " + count;
    for (int i = 0; fault == null && i < count; i++) {
      String why = disagreement(declared.get(i), arguments.get(i));
      fault =
          why == null
              ? null
              : "parameter %s, `%s`, %s, but the source has `%s`"
                  .formatted(i + 1, declared.get(i).name(), why, arguments.get(i));
    }
    if (fault != null) {
      throw new DeviceException(
          "%s disagrees with its OpenCL source, which takes (%s): %s"
              .formatted(
                  kernel,
                  arguments.stream().map(Argument::toString).collect(joining(", ")),
                  fault));
    }
  }

  /** A type of the source's own, such as a structure, is taken on trust. */
  private static @Nullable String disagreement(Kernel.Parameter declared, Argument real) {
    String wanted = spell(declared.type());
    String element = real.type.replaceFirst("(2|3|4|8|16)?\\s*\\*?$", "");
    if (declared.role() == Kernel.Role.SCALAR) {
      // Java has no unsigned numbers to pass.
      boolean fits =
          !BUILT_IN.contains(element) || real.type.equals(wanted) || real.type.equals("u" + wanted);
      return real.space == Space.PRIVATE && fits && !real.type.equals("sampler_t")
          ? null
          : "is one " + declared.type();
    }
    if (!real.isBuffer() || (BUILT_IN.contains(element) && !element.equals(wanted))) {
      return "is a buffer of " + declared.type();
    }
    return declared.role().writes() && (real.isConst || real.space == Space.CONSTANT)
        ? "is marked as written"
        : null;
  }

  private static String spell(DataType type) {
    return switch (type) {
      case INT8 -> "char";
      case BOOL, UINT8, FLOAT8_E4M3FN, FLOAT8_E5M2 -> "uchar";
      case INT16 -> "short";
      case UINT16, BFLOAT16 -> "ushort";
      case INT32 -> "int";
      case UINT32 -> "uint";
      case INT64 -> "long";
      case UINT64 -> "ulong";
      case FLOAT16 -> "half";
      case FLOAT32 -> "float";
      case FLOAT64 -> "double";
      case COMPLEX64, COMPLEX128 -> throw new AssertionError("no parameter is complex");
    };
  }
}
