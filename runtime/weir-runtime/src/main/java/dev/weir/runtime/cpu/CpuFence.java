package dev.weir.runtime.cpu;

import dev.weir.runtime.spi.Fence;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** The SPI's fence, over a {@link CompletionLatch}. */
final class CpuFence implements Fence {
  final CompletionLatch latch;

  private final CpuHandles handles;
  private @Nullable MemorySegment handle;

  CpuFence(CompletionLatch latch, CpuHandles handles) {
    this.latch = latch;
    this.handles = handles;
  }

  @Override
  public boolean isDone() {
    return latch.isReached();
  }

  @Override
  public boolean await(long timeoutNanos) {
    return latch.await(timeoutNanos);
  }

  @Override
  public long nanosSince(Fence start) {
    return latch.await() - ((CpuFence) start).latch.await();
  }

  @Override
  public synchronized MemorySegment nativeHandle() {
    if (handle == null) {
      handle = handles.register(latch);
    }
    return handle;
  }

  @Override
  public synchronized void close() {
    if (handle != null) {
      handles.remove(handle);
    }
  }
}
