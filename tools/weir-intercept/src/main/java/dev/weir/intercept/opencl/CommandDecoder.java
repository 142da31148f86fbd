package dev.weir.intercept.opencl;

/** Reads the fields that a command has between its queue and its wait list. */
@FunctionalInterface
interface CommandDecoder {
  MemoryEffects read(RecordedCall call, QueueObject queue);
}
