package dev.weir.runtime.command;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.Kernel;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.stream.StreamState;
import java.util.HashMap;
import java.util.Map;

/** The kernels that one owner holds in the {@link KernelCache}. Guarded by the device's lock. */
public final class OwnedKernels {
  private final OwnerStatus owner;
  private final KernelCache cache;
  private final Map<Kernel, Program> programs = new HashMap<>();

  public OwnedKernels(OwnerStatus owner, KernelCache cache) {
    this.owner = owner;
    this.cache = cache;
  }

  /** It may release the lock, but the owner is still open when it returns. */
  public Program load(Kernel kernel) {
    Program program = programs.get(kernel);
    if (program == null) {
      program = cache.acquire(kernel);
      if (owner.isClosed() || programs.putIfAbsent(kernel, program) != null) {
        cache.release(kernel);
        owner.requireOpen();
      }
    }
    return program;
  }

  /** Loads a kernel, and binds it to one of the owner's streams. It may release the lock. */
  KernelBinding bind(Kernel kernel, StreamState stream, KernelBinding.BufferResolver buffers) {
    return new KernelBinding(stream, kernel, load(kernel), buffers, cache.attributesFailures());
  }

  public void releaseAll(FailureCollector failures) {
    failures.attemptEach(programs.keySet(), cache::release);
    programs.clear();
  }
}
