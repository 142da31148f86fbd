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

/** An object file that is loaded for the right cores, and one function in it. */
final class AscendBinary {
  /** Of {@code aclrtBinaryLoadOption}, and the offset in it of the magic number. */
  static final int OPTION_BYTES = 20;

  static final int MAGIC_AT = 4;

  private static final String NAME_THE_CORES =
      "its object file has no metadata that says which cores it is for; name them, as in"
          + " ascend(bytes, entry, Kernel.AscendCore.VECTOR)";

  final long function;

  private final long handle;

  /** ACL is not said to copy it. */
  private final MemorySegment image;

  AscendBinary(Body.Binary body, @Nullable AscendCore core) {
    image = Arena.ofAuto().allocate(body.image().byteSize(), Long.BYTES).copyFrom(body.image());
    boolean coreIsKnown = core != null || hasMetadata(body);
    try (Arena arena = Arena.ofConfined()) {
      handle =
          Acl.LOAD_BINARY.ask(
              image.address(), image.byteSize(), core == null ? 0 : optionsFor(core, arena));
    } catch (DeviceException refusal) {
      throw coreIsKnown
          ? refusal
          : new DeviceException(refusal.getMessage() + "; " + NAME_THE_CORES, refusal);
    }
    try {
      function = find(handle, body.entry());
      if (!coreIsKnown && !hasUnifiedCores(function)) {
        throw new DeviceException(NAME_THE_CORES);
      }
    } catch (DeviceException refusal) {
      var _ = Acl.UNLOAD_BINARY.attempt(handle);
      throw refusal;
    }
  }

  /** None if the binary does not describe them, or this release or product cannot tell. */
  List<Long> parameterSizes() {
    if (!Acl.PARAMETER_COUNT.exists()) {
      return List.of();
    }
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment count = arena.allocate(JAVA_LONG);
      int status = Acl.PARAMETER_COUNT.status(function, count.address());
      if (AclErrors.isInvalid(status) || AclErrors.isUnsupported(status)) {
        var _ = Acl.takeMessage();
        return List.of();
      }
      Acl.PARAMETER_COUNT.check(status);
      long offset = arena.allocate(JAVA_LONG).address();
      return LongStream.range(0, count.get(JAVA_LONG, 0))
          .mapToObj(i -> Acl.PARAMETER_INFO.ask(function, i, offset))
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

  /** Whether it names a section of metadata for the entry, or for the halves of a mixed kernel. */
  private static boolean hasMetadata(Body.Binary body) {
    return Pattern.compile(Pattern.quote(".ascend.meta." + body.entry()) + "(_mix_ai[cv])?\\x00")
        .matcher(new String(body.image().toArray(JAVA_BYTE), ISO_8859_1))
        .find();
  }

  /** Where a chip has two kinds, CANN 9.1 guesses the cube cores, and says nothing. */
  private static boolean hasUnifiedCores(long function) {
    return Acl.FUNCTION_ATTRIBUTE.exists()
        && Acl.FUNCTION_ATTRIBUTE.ask(function, Constants.ACL_FUNC_ATTR_KERNEL_TYPE)
            == Constants.ACL_KERNEL_TYPE_AICORE;
  }

  /** The address of an {@code aclrtBinaryLoadOptions}, which is a pointer and a count. */
  private static long optionsFor(AscendCore core, Arena arena) {
    MemorySegment option = arena.allocate(OPTION_BYTES, Integer.BYTES);
    option.set(JAVA_INT, 0, Constants.ACL_RT_BINARY_LOAD_OPT_MAGIC);
    option.set(
        JAVA_INT,
        MAGIC_AT,
        switch (core) {
          case CUBE -> Constants.ACL_RT_BINARY_MAGIC_ELF_CUBE_CORE;
          case VECTOR -> Constants.ACL_RT_BINARY_MAGIC_ELF_VECTOR_CORE;
          case AI_CORE -> Constants.ACL_RT_BINARY_MAGIC_ELF_AICORE;
        });
    return arena.allocateFrom(JAVA_LONG, option.address(), 1).address();
  }

  private static long find(long binary, String entry) {
    try (Arena arena = Arena.ofConfined()) {
      return Acl.GET_FUNCTION.ask(binary, arena.allocateFrom(entry).address());
    } catch (DeviceException refusal) {
      throw new DeviceException(
          "its binary gives no function `" + entry + "`: " + refusal.getMessage(), refusal);
    }
  }
}
