package dev.weir.opencl;

import java.lang.invoke.MethodHandle;

/**
 * The three OpenCL calls of a kernel launch. Their handles are constants, which the JIT compiles to
 * direct calls with no array of arguments.
 */
final class LaunchCalls {
  private static final MethodHandle SET_ARGUMENT = Cl.SET_ARGUMENT.function().link();
  private static final MethodHandle ENQUEUE = Cl.LAUNCH.function().link();
  private static final MethodHandle FLUSH = Cl.FLUSH.function().link();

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
    Cl.FLUSH.check(status);
  }
}
