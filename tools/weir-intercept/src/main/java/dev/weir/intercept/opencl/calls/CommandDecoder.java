package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.command.MemoryEffects;
import dev.weir.intercept.opencl.queue.QueueObject;
import dev.weir.intercept.translate.RecordedCall;

/** Decodes the fields that a command has between its queue and its wait list. */
@FunctionalInterface
interface CommandDecoder {
  MemoryEffects decode(RecordedCall call, QueueObject queue);
}
