package dev.weir.opencl;

import java.lang.invoke.MethodHandle;

/** The calls of a launch, through constant handles, which the compiler turns into plain calls. */
final class LaunchCalls {
  private static final MethodHandle SET_ARGUMENT = Library.link("clSetKernelArg", "ipipp");
  private static final MethodHandle ENQUEUE = Library.link("clEnqueueNDRangeKernel", "ippipppipp");
  private static final MethodHandle FLUSH = Library.link("clFlush", "ip");

  private LaunchCalls() {}

  /** Returns the status. */
  static int setArgument(long kernel, long index, long bytes, long value) {
    try {
      return (int) (long) SET_ARGUMENT.invokeExact(kernel, index, bytes, value);
    } catch (Throwable failure) {
      throw new AssertionError(failure);
    }
  }

  /** Returns the status. */
  static int enqueue(long queue, long kernel, long axes, long sizes, long groupSizes) {
    try {
      return (int)
          (long) ENQUEUE.invokeExact(queue, kernel, axes, 0L, sizes, groupSizes, 0L, 0L, 0L);
    } catch (Throwable failure) {
      throw new AssertionError(failure);
    }
  }

  static void flush(long queue) {
    int status;
    try {
      status = (int) (long) FLUSH.invokeExact(queue);
    } catch (Throwable failure) {
      throw new AssertionError(failure);
    }
    Status.check("clFlush", status);
  }
}
