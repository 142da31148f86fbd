package dev.weir.runtime.command;

import dev.weir.runtime.Kernel;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Program;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * A device's loaded kernels. Each is loaded once, however many owners use it, and is unloaded when
 * the last one releases it. Guarded by the device's lock.
 */
public final class KernelCache {
  private static final class LoadedKernel {
    final Program program;
    int owners;

    LoadedKernel(Program program) {
      this.program = program;
    }
  }

  private final Context context;
  private final DeviceLock lock;
  private final Set<Kernel> loading = new HashSet<>();
  private final Map<Kernel, LoadedKernel> loaded = new HashMap<>();

  public KernelCache(Context context, DeviceLock lock) {
    this.context = context;
    this.lock = lock;
  }

  /** Compiling a kernel can take seconds, so this releases the lock meanwhile. */
  Program acquire(Kernel kernel) {
    lock.awaitUntil(() -> !loading.contains(kernel));
    lock.requireOpen();
    LoadedKernel entry = loaded.get(kernel);
    if (entry == null) {
      loading.add(kernel);
      try {
        entry = new LoadedKernel(lock.callUnlocked(() -> context.load(kernel)));
      } finally {
        loading.remove(kernel);
      }
      loaded.put(kernel, entry);
    }
    entry.owners++;
    return entry.program;
  }

  void release(Kernel kernel) {
    LoadedKernel entry = Objects.requireNonNull(loaded.get(kernel));
    if (--entry.owners == 0) {
      loaded.remove(kernel);
      entry.program.close();
    }
  }

  /** Whether the driver can tell which launch failed. */
  boolean attributesFailures() {
    return context.attributesFailures();
  }
}
