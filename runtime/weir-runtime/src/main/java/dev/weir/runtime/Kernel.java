package dev.weir.runtime;

import dev.weir.runtime.spi.Body;
import dev.weir.tensor.DataType;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A function that runs over a {@link Grid}. The access modes of its parameters, with the slices
 * that a launch passes, tell the sanitizer exactly which bytes it reads and writes.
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
 * <p>A kernel is immutable, belongs to no device, and needs no closing. Build each one once: a
 * model keeps every kernel that its streams have run, and so does a device.
 */
public final class Kernel {
  /** The access mode of a parameter. */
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

  /** The cores of an Ascend chip that an object file was compiled for. */
  public enum AscendCore {
    /** The cube cores, on a chip that has them apart from its vector cores. */
    CUBE,
    /** The vector cores of such a chip. */
    VECTOR,
    /** Cores that are both, or on such a chip, both kinds together. */
    AI_CORE
  }

  /** A parameter: a buffer of elements of a type, or one number of that type. */
  public record Parameter(String name, Role role, DataType type) {}

  private final String name;
  private final List<Parameter> parameters;
  private final @Nullable Consumer<WorkGroup> cpuBody;
  private final Body.@Nullable OpenCl openclBody;
  private final Body.@Nullable Cuda cudaBody;
  private final Body.@Nullable Binary ascendBody;
  private final @Nullable AscendCore ascendCore;

  private Kernel(Builder builder) {
    name = builder.name;
    parameters = List.copyOf(builder.parameters);
    cpuBody = builder.cpuBody;
    openclBody = builder.openclBody;
    cudaBody = builder.cudaBody;
    ascendBody = builder.ascendBody;
    ascendCore = builder.ascendCore;
  }

  /** Starts building a kernel, with the name that findings and errors use for it. */
  public static Builder named(String name) {
    return new Builder(requireName(name, "a kernel"));
  }

  /** Its name in findings and errors. */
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
  public Optional<Body.OpenCl> openclBody() {
    return Optional.ofNullable(openclBody);
  }

  /** Its body for the CUDA driver. */
  public Optional<Body.Cuda> cudaBody() {
    return Optional.ofNullable(cudaBody);
  }

  /** Its body for the Ascend driver. */
  public Optional<Body.Binary> ascendBody() {
    return Optional.ofNullable(ascendBody);
  }

  /** The cores that its Ascend body is for, if those were named. */
  public Optional<AscendCore> ascendCore() {
    return Optional.ofNullable(ascendCore);
  }

  @Override
  public String toString() {
    return "kernel `" + name + "`";
  }

  // Buffers and streams use these two checks too. They are here because a kernel is a plain value
  // that drivers depend on, and so must not depend on those types.

  /** Rejects an empty name for any kind of object, such as {@code "a stream"}. */
  static String requireName(String name, String object) {
    if (Objects.requireNonNull(name, "name").isEmpty()) {
      throw new IllegalArgumentException(object + " needs a name, by which findings can call it");
    }
    return name;
  }

  /** Rejects a type that a buffer's elements cannot have. */
  static void requireElementType(DataType type, String name) {
    if (Objects.requireNonNull(type, "type").isComplex()) {
      throw new IllegalArgumentException(
          "`%s` cannot be of %s, which is for tensors only; use two floats for each element"
              .formatted(name, type));
    }
  }

  /** Collects a kernel's parameters, in order, and its bodies. */
  public static final class Builder {
    private static final Set<DataType> SCALARS =
        Set.of(
            DataType.INT32,
            DataType.INT64,
            DataType.FLOAT16,
            DataType.BFLOAT16,
            DataType.FLOAT32,
            DataType.FLOAT64);

    private final String name;
    private final List<Parameter> parameters = new ArrayList<>();
    private @Nullable Consumer<WorkGroup> cpuBody;
    private Body.@Nullable OpenCl openclBody;
    private Body.@Nullable Cuda cudaBody;
    private Body.@Nullable Binary ascendBody;
    private @Nullable AscendCore ascendCore;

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

    /**
     * Adds a number: an int32, int64, float16, bfloat16, float32 or float64. For the 16-bit types,
     * a launch passes a {@code float}, which is rounded, or the bits as a {@code short}.
     */
    public Builder scalar(String parameter, DataType type) {
      if (!SCALARS.contains(type)) {
        throw new IllegalArgumentException(
            "scalar `%s` of kernel `%s` cannot be %s; use int32, int64, float16, bfloat16, float32 or float64"
                .formatted(parameter, name, type));
      }
      return add(parameter, Role.SCALAR, type);
    }

    /** Sets the body for the CPU driver, which calls it once for each group, on many threads. */
    public Builder cpu(Consumer<WorkGroup> body) {
      cpuBody = Objects.requireNonNull(body, "body");
      return this;
    }

    /**
     * Sets the body for the OpenCL driver: source with a kernel function that has this kernel's
     * name and parameters. An extra last parameter, a {@code local} pointer, receives the grid's
     * local memory.
     */
    public Builder opencl(String source) {
      return opencl(source, name, "");
    }

    /** Sets an OpenCL body whose function has another name, with options for the compiler. */
    public Builder opencl(String source, String entry, String options) {
      openclBody = new Body.OpenCl(source, entry, options);
      return this;
    }

    /**
     * Sets the body for the CUDA driver: CUDA C++ with a {@code __global__} function that has this
     * kernel's name and parameters. It needs NVRTC. A work-item is a thread, and a group is a
     * block.
     */
    public Builder cuda(String source) {
      return cuda(source, name, "");
    }

    /**
     * Sets a CUDA body whose function has another name, such as {@code blas::scale<float>}, with
     * space-separated options for the compiler.
     */
    public Builder cuda(String source, String entry, String options) {
      cudaBody = new Body.CudaSource(source, entry, options);
      return this;
    }

    /** Sets the CUDA driver's body as PTX, with an entry that has this kernel's name. */
    public Builder ptx(String text) {
      return ptx(text, name);
    }

    /** Sets a PTX body whose entry has another name. */
    public Builder ptx(String text, String entry) {
      cudaBody = new Body.Ptx(text, entry);
      return this;
    }

    /** Sets the CUDA driver's body as a cubin or a fatbin. The array is copied. */
    public Builder cubin(byte[] image, String entry) {
      cudaBody = new Body.Binary(MemorySegment.ofArray(image), entry);
      return this;
    }

    /**
     * Sets the body for the Ascend driver: a compiled operator's object file. The array is copied.
     */
    public Builder ascend(byte[] image, String entry) {
      ascendBody = new Body.Binary(MemorySegment.ofArray(image), entry);
      ascendCore = null;
      return this;
    }

    /** Sets an Ascend body whose object file has no metadata to say which cores it is for. */
    public Builder ascend(byte[] image, String entry, AscendCore core) {
      Objects.requireNonNull(core, "core");
      ascend(image, entry);
      ascendCore = core;
      return this;
    }

    /** Builds the kernel. */
    public Kernel build() {
      return new Kernel(this);
    }

    private Builder add(String parameter, Role role, DataType type) {
      requireName(parameter, "a parameter");
      if (parameters.stream().anyMatch(each -> each.name().equals(parameter))) {
        throw new IllegalArgumentException(
            "kernel `" + name + "` has two parameters named `" + parameter + "`");
      }
      requireElementType(type, parameter);
      parameters.add(new Parameter(parameter, role, type));
      return this;
    }
  }
}
