package dev.weir.runtime;

import dev.weir.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A function that runs over a {@link Grid}. The marks on its parameters, with the slices that a
 * launch passes, tell the sanitizer exactly which bytes it reads and writes.
 *
 * {@snippet :
 * static final Kernel SCALE =
 *     Kernel.named("scale")
 *         .updates("x", FLOAT32)
 *         .scalar("by", FLOAT32)
 *         .cpu(group -> {
 *           View x = group.buffer("x");
 *           float by = group.getFloat("by");
 *           for (long i = group.from(0); i < group.to(0); i++) {
 *             x.setFloat(i, by * x.getFloat(i));
 *           }
 *         })
 *         .build();
 * }
 *
 * <p>Immutable, and tied to no device. Make each once: a model keeps every kernel that its streams
 * have run, and so does a device.
 */
public final class Kernel {
  /** What a kernel does with a parameter. */
  public enum Role {
    READ,
    WRITE,
    READ_WRITE,
    SCALAR;

    /** Whether the kernel may write it. */
    public boolean writes() {
      return this == WRITE || this == READ_WRITE;
    }
  }

  /** A buffer of elements of a type, or one number of it. */
  public record Parameter(String name, Role role, DataType type) {}

  /**
   * OpenCL C.
   *
   * @param entry the kernel function's name in the source
   * @param options for the compiler, as in {@code -DWIDTH=64}
   */
  public record OpenClBody(String source, String entry, String options) {
    /** Refuses text that C would cut short. */
    public OpenClBody {
      if (List.of(source, entry, options).stream().anyMatch(text -> text.indexOf(0) >= 0)) {
        throw new IllegalArgumentException("an OpenCL body cannot hold a NUL character");
      }
    }
  }

  private final String name;
  private final List<Parameter> parameters;
  private final @Nullable Consumer<WorkGroup> cpuBody;
  private final @Nullable OpenClBody openclBody;

  private Kernel(Builder builder) {
    name = builder.name;
    parameters = List.copyOf(builder.parameters);
    cpuBody = builder.cpuBody;
    openclBody = builder.openclBody;
  }

  /** Starts a kernel that findings and errors call by this name. */
  public static Builder named(String name) {
    return new Builder(Names.require(name, "a kernel"));
  }

  /** What findings and errors call it. */
  public String name() {
    return name;
  }

  /** Its parameters, in the order in which a launch passes them. */
  public List<Parameter> parameters() {
    return parameters;
  }

  /** Its body for the CPU driver. */
  public Optional<Consumer<WorkGroup>> cpuBody() {
    return Optional.ofNullable(cpuBody);
  }

  /** Its body for the OpenCL driver. */
  public Optional<OpenClBody> openclBody() {
    return Optional.ofNullable(openclBody);
  }

  @Override
  public String toString() {
    return "kernel `" + name + "`";
  }

  /** Collects a kernel's parameters, in order, and its bodies. */
  public static final class Builder {
    private static final Set<DataType> SCALARS =
        Set.of(DataType.INT32, DataType.INT64, DataType.FLOAT32, DataType.FLOAT64);

    private final String name;
    private final List<Parameter> parameters = new ArrayList<>();
    private @Nullable Consumer<WorkGroup> cpuBody;
    private @Nullable OpenClBody openclBody;

    private Builder(String name) {
      this.name = name;
    }

    /** Adds a buffer that the kernel only reads. */
    public Builder reads(String parameter, DataType type) {
      return add(parameter, Role.READ, type);
    }

    /** Adds a buffer that the kernel writes, and whose old contents it does not need. */
    public Builder writes(String parameter, DataType type) {
      return add(parameter, Role.WRITE, type);
    }

    /** Adds a buffer that the kernel both reads and writes. */
    public Builder updates(String parameter, DataType type) {
      return add(parameter, Role.READ_WRITE, type);
    }

    /** Adds a number: an int32, int64, float32 or float64. */
    public Builder scalar(String parameter, DataType type) {
      if (!SCALARS.contains(type)) {
        throw new IllegalArgumentException(
            "scalar `%s` of kernel `%s` cannot be %s; use int32, int64, float32 or float64"
                .formatted(parameter, name, type));
      }
      return add(parameter, Role.SCALAR, type);
    }

    /** Gives the body for the CPU driver, which calls it once for each group, on many threads. */
    public Builder cpu(Consumer<WorkGroup> body) {
      cpuBody = Objects.requireNonNull(body, "body");
      return this;
    }

    /**
     * Gives the body for the OpenCL driver: source with a kernel function of this kernel's name and
     * parameters. One more, a {@code local} pointer, takes the grid's local memory.
     */
    public Builder opencl(String source) {
      return opencl(source, name, "");
    }

    /** The same with a function of another name, and options for the compiler. */
    public Builder opencl(String source, String entry, String options) {
      openclBody = new OpenClBody(source, entry, options);
      return this;
    }

    /** Makes the kernel. */
    public Kernel build() {
      return new Kernel(this);
    }

    private Builder add(String parameter, Role role, DataType type) {
      Names.require(parameter, "a parameter");
      if (parameters.stream().anyMatch(each -> each.name().equals(parameter))) {
        throw new IllegalArgumentException(
            "kernel `" + name + "` has two parameters named `" + parameter + "`");
      }
      Owner.requireReal(type, parameter);
      parameters.add(new Parameter(parameter, role, type));
      return this;
    }
  }
}
