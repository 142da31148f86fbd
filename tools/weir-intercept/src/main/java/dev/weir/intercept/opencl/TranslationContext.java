package dev.weir.intercept.opencl;

import dev.weir.intercept.opencl.calls.TransferObservations;
import dev.weir.intercept.opencl.kernelargs.ArgumentAccessAnalysis;
import dev.weir.intercept.symbol.LoadedModules;

/** What the translators of one run's processes share. Safe for many threads. */
record TranslationContext(
    ArgumentAccessAnalysis analysis,
    BlockingWrites blockingWrites,
    LoadedModules modules,
    TransferObservations observations) {
  TranslationContext(ArgumentAccessAnalysis analysis, BlockingWrites blockingWrites) {
    this(analysis, blockingWrites, new LoadedModules(), new TransferObservations());
  }
}
