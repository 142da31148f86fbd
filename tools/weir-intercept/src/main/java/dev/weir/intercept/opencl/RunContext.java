package dev.weir.intercept.opencl;

import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.symbol.LoadedModules;

/** What the translators of one run's processes share. Safe for many threads. */
record RunContext(
    ArgumentAccessAnalysis directions,
    BlockingWrites blockingWrites,
    LoadedModules binaries,
    Observations observations) {
  RunContext(ArgumentAccessAnalysis directions, BlockingWrites blockingWrites) {
    this(directions, blockingWrites, new LoadedModules(), new Observations());
  }
}
