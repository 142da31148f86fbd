package dev.weir.run.opencl;

/** Reads the fields that a command has between its queue and its wait list. */
@FunctionalInterface
interface WorkReader {
  Work read(Call call, Queue queue);
}
