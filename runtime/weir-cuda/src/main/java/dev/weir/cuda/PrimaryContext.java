package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weir.vendor.VendorApi;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** One reference to the context that the CUDA runtime uses too, and so cuBLAS and its kin. */
@SuppressWarnings("restricted")
final class PrimaryContext implements VendorApi.Current {
  /** It only reads a thread's variable, so it may be handed an array on the heap. */
  private static final MethodHandle GET_CURRENT =
      Linker.nativeLinker()
          .downcallHandle(
              Libraries.CUDA.addressOf(Cu.GET_CURRENT.function().symbol),
              FunctionDescriptor.of(JAVA_INT, ADDRESS),
              Linker.Option.critical(true));

  private final Gpu gpu;
  private final long handle;

  PrimaryContext(Gpu gpu) {
    this.gpu = gpu;
    handle = Cu.RETAIN_CONTEXT.make(gpu.handle());
  }

  @Override
  public long handle() {
    return handle;
  }

  @Override
  public long enter() {
    long before = current();
    if (before == handle) {
      return 0;
    }
    Cu.SET_CURRENT.call(handle);
    return before;
  }

  @Override
  public void restore(long other) {
    // If its owner has destroyed it, there is nothing to go back to.
    var _ = Cu.SET_CURRENT.status(other);
  }

  @Override
  public void release() {
    Cu.RELEASE_CONTEXT.call(gpu.handle());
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
