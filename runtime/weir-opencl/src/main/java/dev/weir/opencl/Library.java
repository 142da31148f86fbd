package dev.weir.opencl;

import dev.weir.runtime.DeviceException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Collections;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The ICD loader, which is loaded once and stays. */
@SuppressWarnings("restricted")
final class Library {
  private static final String VARIABLE = "WEIR_OPENCL_LIBRARY";
  private static final String NAME =
      Objects.requireNonNullElse(System.getenv(VARIABLE), "libOpenCL.so.1");
  private static final @Nullable SymbolLookup SYMBOLS = open();

  private Library() {}

  static void require() {
    var _ = symbols();
  }

  /**
   * A function that takes and returns only longs.
   *
   * @param signature its result and then its parameters: {@code i} for 32 bits, and {@code p} for a
   *     pointer, a size or a bit field, which all have 64
   */
  static MethodHandle link(String name, String signature) {
    MemorySegment function =
        symbols()
            .find(name)
            .orElseThrow(
                () ->
                    new DeviceException(
                        NAME + " has no " + name + ", so it is not OpenCL 1.2 or later"));
    MemoryLayout[] parameters =
        signature.substring(1).chars().mapToObj(Library::layout).toArray(MemoryLayout[]::new);
    return MethodHandles.explicitCastArguments(
        Linker.nativeLinker()
            .downcallHandle(
                function, FunctionDescriptor.of(layout(signature.charAt(0)), parameters)),
        MethodType.methodType(long.class, Collections.nCopies(parameters.length, long.class)));
  }

  /** Native memory at an address, for as long as an arena lives. */
  static MemorySegment view(long address, long bytes, Arena arena) {
    return MemorySegment.ofAddress(address).reinterpret(bytes, arena, null);
  }

  private static MemoryLayout layout(int letter) {
    return letter == 'i' ? ValueLayout.JAVA_INT : ValueLayout.JAVA_LONG;
  }

  private static SymbolLookup symbols() {
    if (SYMBOLS == null) {
      throw new DeviceException(
          "the OpenCL loader %s cannot be loaded; install one (the package ocl-icd-libopencl1), or set %s to its path"
              .formatted(NAME, VARIABLE));
    }
    return SYMBOLS;
  }

  private static @Nullable SymbolLookup open() {
    try {
      return ValueLayout.ADDRESS.byteSize() == Long.BYTES
          ? SymbolLookup.libraryLookup(NAME, Arena.global())
          : null;
    } catch (IllegalArgumentException _) {
      return null;
    }
  }
}
