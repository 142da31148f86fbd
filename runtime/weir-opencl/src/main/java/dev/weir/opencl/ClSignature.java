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
 * The parameters of a built kernel, as OpenCL reports them. They must be those that the {@link
 * Kernel} declares, optionally followed by one {@code local} pointer for the grid's local memory.
 */
record ClSignature(List<SourceParameter> parameters) {
  private static final int ARGUMENT_COUNT = 0x1191;
  private static final int ADDRESS_QUALIFIER = 0x1196;
  private static final int TYPE_NAME = 0x1198;
  private static final int TYPE_QUALIFIER = 0x1199;
  private static final int NAME = 0x119A;
  private static final int FIRST_ADDRESS_QUALIFIER = 0x119B;
  private static final long CONST = 1;

  private static final Set<String> BUILT_IN =
      Set.of(
          "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float",
          "double");

  /** What can receive a float16 or a bfloat16 on any device: its value, or its bits. */
  private static final Set<String> HALF_CARRIERS = Set.of("float", "ushort", "short");

  /** In the order of OpenCL's constants. */
  enum AddressQualifier {
    GLOBAL,
    LOCAL,
    CONSTANT,
    PRIVATE
  }

  record SourceParameter(
      AddressQualifier addressQualifier, boolean isConst, String type, String name) {
    boolean isBuffer() {
      return (addressQualifier == AddressQualifier.GLOBAL
              || addressQualifier == AddressQualifier.CONSTANT)
          && type.endsWith("*");
    }

    @Override
    public String toString() {
      String qualifier =
          switch (addressQualifier) {
            case GLOBAL -> type.endsWith("*") ? (isConst ? "global const " : "global ") : "";
            case LOCAL -> "local ";
            case CONSTANT -> "constant ";
            case PRIVATE -> "";
          };
      return qualifier + type + " " + name;
    }
  }

  static ClSignature of(long kernel) {
    return new ClSignature(
        IntStream.range(0, Cl.GET_KERNEL_INFO.queryInt(kernel, ARGUMENT_COUNT))
            .mapToObj(
                i ->
                    new SourceParameter(
                        AddressQualifier.values()[
                            Cl.GET_ARGUMENT_INFO.queryInt(kernel, i, ADDRESS_QUALIFIER)
                                - FIRST_ADDRESS_QUALIFIER],
                        (Cl.GET_ARGUMENT_INFO.queryLong(kernel, i, TYPE_QUALIFIER) & CONST) != 0,
                        Cl.GET_ARGUMENT_INFO.queryText(kernel, i, TYPE_NAME),
                        Cl.GET_ARGUMENT_INFO.queryText(kernel, i, NAME)))
            .toList());
  }

  boolean takesLocalMemory() {
    return !parameters.isEmpty() && parameters.getLast().addressQualifier == AddressQualifier.LOCAL;
  }

  /** Throws unless the kernel's declared parameters match these. */
  void check(Kernel kernel) {
    List<Kernel.Parameter> declared = kernel.parameters();
    int count = parameters.size() - (takesLocalMemory() ? 1 : 0);
    String problem =
        count == declared.size()
            ? null
            : "it declares " + declared.size() + " parameters, and the source has " + count;
    for (int i = 0; problem == null && i < count; i++) {
      String reason = mismatch(declared.get(i), parameters.get(i));
      problem =
          reason == null
              ? null
              : "parameter %s, `%s`, %s, but the source has `%s`"
                  .formatted(i + 1, declared.get(i).name(), reason, parameters.get(i));
    }
    if (problem != null) {
      throw new DeviceException(
          "%s disagrees with its OpenCL source, which takes (%s): %s"
              .formatted(
                  kernel,
                  parameters.stream().map(SourceParameter::toString).collect(joining(", ")),
                  problem));
    }
  }

  /**
   * Says what the declaration is, if the source disagrees with it. A type that the source defines,
   * such as a structure, is not checked. A 16-bit scalar cannot have one: its type decides whether
   * it is passed as a value or as bits, and OpenCL does not reveal what a typedef stands for.
   */
  private static @Nullable String mismatch(Kernel.Parameter declared, SourceParameter actual) {
    String wanted = openClName(declared.type());
    String element = actual.type.replaceFirst("(2|3|4|8|16)?\\s*\\*?$", "");
    if (declared.role() == Kernel.Role.SCALAR && declared.type().bytes() == Short.BYTES) {
      return actual.type.equals(wanted) || HALF_CARRIERS.contains(actual.type)
          ? null
          : "is one %s, which needs `float` for its value or `ushort` for its bits, with no typedef"
              .formatted(declared.type());
    }
    if (declared.role() == Kernel.Role.SCALAR) {
      // Java has no unsigned numbers to pass.
      boolean fits =
          !BUILT_IN.contains(element)
              || actual.type.equals(wanted)
              || actual.type.equals("u" + wanted);
      return actual.addressQualifier == AddressQualifier.PRIVATE
              && fits
              && !actual.type.equals("sampler_t")
          ? null
          : "is one " + declared.type();
    }
    if (!actual.isBuffer() || (BUILT_IN.contains(element) && !element.equals(wanted))) {
      return "is a buffer of " + declared.type();
    }
    return declared.role().writes()
            && (actual.isConst || actual.addressQualifier == AddressQualifier.CONSTANT)
        ? "is marked as written"
        : null;
  }

  private static String openClName(DataType type) {
    return switch (type) {
      case INT8 -> "char";
      case BOOL,
          UINT8,
          FLOAT8_E4M3FN,
          FLOAT8_E5M2,
          FLOAT8_E4M3FNUZ,
          FLOAT8_E5M2FNUZ,
          FLOAT8_E8M0FNU ->
          "uchar";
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
