package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** Keeps {@code weir run}'s OpenCL layer off the contexts that the runtime traces itself. */
@SuppressWarnings("restricted")
final class HookOptOut {
  private HookOptOut() {}

  /** Does nothing where the layer is not loaded. */
  static void claim(ClDevice device, long context, boolean claimed) {
    long function;
    try (Arena arena = Arena.ofConfined()) {
      function =
          Cl.FIND_EXTENSION.invoke(
              device.platform(), arena.allocateFrom("clClaimContextWEIR").address());
    }
    if (function == 0) {
      return;
    }
    MethodHandle claim =
        Linker.nativeLinker()
            .downcallHandle(
                MemorySegment.ofAddress(function), FunctionDescriptor.ofVoid(JAVA_LONG, JAVA_INT));
    try {
      claim.invokeExact(context, claimed ? 1 : 0);
    } catch (Throwable failure) {
      throw new AssertionError("a call of the layer does not fit its signature", failure);
    }
  }
}
