package dev.weir.opencl;

import dev.weir.vendor.binding.NativeFunction;
import java.lang.foreign.Arena;
import java.lang.invoke.MethodHandle;

/** Tells {@code weir run}'s OpenCL layer to ignore a context, which the runtime traces itself. */
final class HookOptOut {
  private HookOptOut() {}

  /** Does nothing if the layer is not loaded. */
  static void setExcluded(ClDevice device, long context, boolean excluded) {
    long function;
    try (Arena arena = Arena.ofConfined()) {
      function =
          Cl.FIND_EXTENSION
              .function()
              .invoke(device.platform(), arena.allocateFrom("clClaimContextWEIR").address());
    }
    if (function == 0) {
      return;
    }
    MethodHandle claimContext = NativeFunction.link(function, "vpi");
    try {
      var _ = (long) claimContext.invokeExact(context, excluded ? 1L : 0L);
    } catch (Throwable failure) {
      throw new AssertionError("a call of the layer does not fit its signature", failure);
    }
  }
}
