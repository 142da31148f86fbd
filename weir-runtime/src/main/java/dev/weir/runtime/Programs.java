package dev.weir.runtime;

import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Program;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;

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
  private final Map<Kernel, Loaded> loaded = new HashMap<>();

  Programs(Context context) {
    this.context = context;
  }

  Program acquire(Kernel kernel) {
    Loaded entry = loaded.computeIfAbsent(kernel, _ -> new Loaded(context.load(kernel)));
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
