package dev.weir.runtime.timeline;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.Fence;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A timepoint's fence, for another device that may still ask about it after the timepoint is
 * released or its device is closed. Any thread may call it, with no device's lock.
 *
 * <p>A stream keeps each timepoint until its work is over. So a fence that is {@link #detach
 * detached} is done, unless its device has failed.
 */
final class SharedFence implements Fence {
  /** The read lock keeps the driver's fence from being closed. */
  private final ReadWriteLock lock = new ReentrantReadWriteLock();

  private @Nullable Fence fence;
  private @Nullable DeviceException failure;

  SharedFence(Fence fence) {
    this.fence = fence;
  }

  /** Keeps the fence's outcome. Call this just before the fence is closed. */
  void detach() {
    lock.writeLock().lock();
    try {
      var _ = isDone();
    } catch (DeviceException deviceFailed) {
      failure = deviceFailed;
    } finally {
      fence = null;
      lock.writeLock().unlock();
    }
  }

  @Override
  public boolean isDone() {
    return ask(Fence::isDone);
  }

  @Override
  public boolean await(long timeoutNanos) {
    return ask(open -> open.await(timeoutNanos));
  }

  @Override
  public long nanosSince(Fence start) {
    throw new UnsupportedOperationException("a fence of another device is not timed");
  }

  @Override
  public MemorySegment nativeHandle() {
    return MemorySegment.NULL;
  }

  /** The timepoint closes the driver's fence. */
  @Override
  public void close() {}

  private boolean ask(Predicate<Fence> isDone) {
    lock.readLock().lock();
    try {
      if (failure != null) {
        throw new DeviceException(failure.getMessage(), failure);
      }
      return fence == null || isDone.test(fence);
    } finally {
      lock.readLock().unlock();
    }
  }
}
