package dev.weir.runtime;

import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Program;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** A device's kernels, each loaded once however many owners use it. Guarded by the gate. */
final class Programs {
  private static final class Loaded {
    final Program program;
    int owners;

    Loaded(Program program) {
      this.program = program;
    }
  }

  private final Context context;
  private final Gate gate;
  private final Set<Kernel> loading = new HashSet<>();
  private final Map<Kernel, Loaded> loaded = new HashMap<>();

  Programs(Context context, Gate gate) {
    this.context = context;
    this.gate = gate;
  }

  /** A build can take seconds, so it lets go of the gate. */
  Program acquire(Kernel kernel) {
    gate.awaitUntil(() -> !loading.contains(kernel));
    gate.requireOpen();
    Loaded entry = loaded.get(kernel);
    if (entry == null) {
      loading.add(kernel);
      try {
        entry = new Loaded(gate.outside(() -> context.load(kernel)));
      } finally {
        loading.remove(kernel);
      }
      loaded.put(kernel, entry);
    }
    entry.owners++;
    return entry.program;
  }

  void release(Kernel kernel) {
    Loaded entry = Objects.requireNonNull(loaded.get(kernel));
    if (--entry.owners == 0) {
      loaded.remove(kernel);
      entry.program.close();
    }
  }
}
