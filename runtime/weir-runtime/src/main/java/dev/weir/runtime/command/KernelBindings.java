package dev.weir.runtime.command;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.stream.StreamState;
import java.util.HashMap;
import java.util.Map;

/** The kernels that have been launched on one stream. Guarded by the device's lock. */
public final class KernelBindings {
  private final StreamState stream;
  private final OwnedKernels kernels;
  private final KernelBinding.BufferResolver buffers;
  private final Map<Kernel, KernelBinding> bindings = new HashMap<>();

  public KernelBindings(
      StreamState stream, OwnedKernels kernels, KernelBinding.BufferResolver buffers) {
    this.stream = stream;
    this.kernels = kernels;
    this.buffers = buffers;
  }

  public StreamState stream() {
    return stream;
  }

  /** It may release the lock to load the kernel, but the stream is still open when it returns. */
  public KernelBinding get(Kernel kernel) {
    KernelBinding binding = bindings.get(kernel);
    if (binding == null) {
      binding = kernels.bind(kernel, stream, buffers);
      stream.requireOpen();
      bindings.put(kernel, binding);
    }
    return binding;
  }
}
