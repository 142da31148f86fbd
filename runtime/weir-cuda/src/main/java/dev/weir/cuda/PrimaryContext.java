package dev.weir.cuda;

import dev.weir.vendor.api.ContextBinding;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/**
 * One reference to a device's primary context, which the CUDA runtime and libraries such as cuBLAS
 * use too.
 */
final class PrimaryContext implements ContextBinding {
  /** It only reads a thread-local variable, so it may write its result to an array on the heap. */
  private static final MethodHandle GET_CURRENT = Cu.GET_CURRENT.function().linkCritical();

  private final CudaDevice device;
  private final long handle;

  PrimaryContext(CudaDevice device) {
    this.device = device;
    handle = Cu.RETAIN_CONTEXT.callOutFirst(device.handle());
  }

  @Override
  public long handle() {
    return handle;
  }

  @Override
  public long enter() {
    long previous = current();
    if (previous == handle) {
      return 0;
    }
    Cu.SET_CURRENT.call(handle);
    return previous;
  }

  @Override
  public void restore(long previous) {
    // If its owner has destroyed it, there is nothing to go back to.
    var _ = Cu.SET_CURRENT.status(previous);
  }

  @Override
  public void release() {
    Cu.RELEASE_CONTEXT.call(device.handle());
  }

  private static long current() {
    long[] context = new long[1];
    int status;
    try {
      status = (int) GET_CURRENT.invokeExact(MemorySegment.ofArray(context));
    } catch (Throwable impossible) {
      throw new AssertionError(impossible);
    }
    Cu.GET_CURRENT.check(status);
    return context[0];
  }
}
