package dev.weir.ascend;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Kernel.AscendCore;
import dev.weir.runtime.spi.Body;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** An object file, loaded for the right kind of core, and the kernel's function in it. */
final class AscendBinary {
  /** The size of {@code aclrtBinaryLoadOption}, and the offset of its magic number. */
  static final int OPTION_BYTES = 20;

  static final int MAGIC_OFFSET = 4;

  private static final String UNKNOWN_CORES_MESSAGE =
      "its object file has no metadata that says which cores it is for; name them, as in"
          + " ascend(bytes, entry, Kernel.AscendCore.VECTOR)";

  final long function;

  private final long handle;

  /** Kept until the unload, since ACL does not promise to copy it. */
  private final MemorySegment image;

  AscendBinary(Body.Binary body, @Nullable AscendCore core) {
    image = Arena.ofAuto().allocate(body.image().byteSize(), Long.BYTES).copyFrom(body.image());
    boolean coreIsKnown = core != null || hasMetadata(body);
    try (Arena arena = Arena.ofConfined()) {
      handle =
          Acl.LOAD_BINARY.callOutLast(
              image.address(), image.byteSize(), core == null ? 0 : optionsFor(core, arena));
    } catch (DeviceException failure) {
      throw coreIsKnown
          ? failure
          : new DeviceException(failure.getMessage() + "; " + UNKNOWN_CORES_MESSAGE, failure);
    }
    try {
      function = findFunction(handle, body.entry());
      if (!coreIsKnown && !hasUnifiedCores(function)) {
        throw new DeviceException(UNKNOWN_CORES_MESSAGE);
      }
    } catch (DeviceException failure) {
      var _ = Acl.UNLOAD_BINARY.tryCall(handle);
      throw failure;
    }
  }

  /**
   * The sizes of the function's parameters. The list is empty if the binary does not describe them,
   * or this release or product cannot report them.
   */
  List<Long> parameterSizes() {
    if (!Acl.PARAMETER_COUNT.exists()) {
      return List.of();
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment count = arena.allocate(JAVA_LONG);
      int status = Acl.PARAMETER_COUNT.status(function, count.address());
      if (AclErrors.isInvalid(status) || AclErrors.isUnsupported(status)) {
        var _ = Acl.takeErrorMessage();
        return List.of();
      }
      Acl.PARAMETER_COUNT.check(status);
      long offset = arena.allocate(JAVA_LONG).address();
      return LongStream.range(0, count.get(JAVA_LONG, 0))
          .mapToObj(i -> Acl.PARAMETER_INFO.callOutLast(function, i, offset))
          .toList();
    }
  }

  void unload() {
    try {
      Acl.UNLOAD_BINARY.call(handle);
    } finally {
      Reference.reachabilityFence(image);
    }
  }

  /** Whether the file has a metadata section for the entry, or for the halves of a mixed kernel. */
  private static boolean hasMetadata(Body.Binary body) {
    return Pattern.compile(Pattern.quote(".ascend.meta." + body.entry()) + "(_mix_ai[cv])?\\x00")
        .matcher(new String(body.image().toArray(JAVA_BYTE), ISO_8859_1))
        .find();
  }

  /**
   * Whether the chip has one kind of core. If it has two, CANN 9.1 silently guesses the cube cores.
   */
  private static boolean hasUnifiedCores(long function) {
    return Acl.FUNCTION_ATTRIBUTE.exists()
        && Acl.FUNCTION_ATTRIBUTE.callOutLast(function, AclConstants.ACL_FUNC_ATTR_KERNEL_TYPE)
            == AclConstants.ACL_KERNEL_TYPE_AICORE;
  }

  /** The address of an {@code aclrtBinaryLoadOptions}, which is a pointer and a count. */
  private static long optionsFor(AscendCore core, Arena arena) {
    MemorySegment option = arena.allocate(OPTION_BYTES, Integer.BYTES);
    option.set(JAVA_INT, 0, AclConstants.ACL_RT_BINARY_LOAD_OPT_MAGIC);
    option.set(
        JAVA_INT,
        MAGIC_OFFSET,
        switch (core) {
          case CUBE -> AclConstants.ACL_RT_BINARY_MAGIC_ELF_CUBE_CORE;
          case VECTOR -> AclConstants.ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE;
          case AI_CORE -> AclConstants.ACL_RT_BINARY_MAGIC_ELF_AICORE;
        });
    return arena.allocateFrom(JAVA_LONG, option.address(), 1).address();
  }

  private static long findFunction(long binary, String entry) {
    try (Arena arena = Arena.ofConfined()) {
      return Acl.GET_FUNCTION.callOutLast(binary, arena.allocateFrom(entry).address());
    } catch (DeviceException failure) {
      throw new DeviceException(
          "its binary gives no function `" + entry + "`: " + failure.getMessage(), failure);
    }
  }
}
