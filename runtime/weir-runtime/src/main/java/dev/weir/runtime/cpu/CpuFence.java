package dev.weir.runtime.cpu;

import dev.weir.runtime.spi.Fence;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A milestone as the SPI sees it. */
final class CpuFence implements Fence {
  final CompletionLatch milestone;

  private final CpuHandles handles;
  private @Nullable MemorySegment handle;

  CpuFence(CompletionLatch milestone, CpuHandles handles) {
    this.milestone = milestone;
    this.handles = handles;
  }

  @Override
  public boolean isDone() {
    return milestone.isReached();
  }

  @Override
  public boolean await(long timeoutNanos) {
    return milestone.await(timeoutNanos);
  }

  @Override
  public long nanosSince(Fence start) {
    return milestone.await() - ((CpuFence) start).milestone.await();
  }

  @Override
  public synchronized MemorySegment nativeHandle() {
    if (handle == null) {
      handle = handles.register(milestone);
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
