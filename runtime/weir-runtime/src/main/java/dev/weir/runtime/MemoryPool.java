package dev.weir.runtime;

import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.memory.CachingAllocator;

/**
 * Controls the pool that a device's buffers, or its host buffers, come from. Freed memory stays in
 * the pool until the pool is trimmed, memory runs out, or the device is closed.
 *
 * <p>The device owns the pool, so it needs no closing. Any thread may use it, and no method waits
 * for the device's work.
 */
public final class MemoryPool {
  private final DeviceLock lock;
  private final OwnerStatus device;
  private final CachingAllocator allocator;

  MemoryPool(DeviceLock lock, OwnerStatus device, CachingAllocator allocator) {
    this.lock = lock;
    this.device = device;
    this.allocator = allocator;
  }

  /** Its statistics, which can still be read after the device is closed. */
  public MemoryStatistics statistics() {
    return lock.call(allocator.pool()::statistics);
  }

  /** Resets the peaks in its statistics to the current values. */
  public void resetPeaks() {
    lock.run(allocator.pool()::resetPeaks);
  }

  /** The most bytes that it will reserve; {@link Long#MAX_VALUE} unless a limit was set. */
  public long limit() {
    return lock.call(allocator::limit);
  }

  /** Sets the most bytes that it will reserve, and trims to that as far as open buffers allow. */
  public void setLimit(long bytes) {
    requireSize(bytes);
    lock.run(
        () -> {
          device.requireOpen();
          allocator.setLimit(bytes);
        });
  }

  /** Returns every unused segment to the driver, and says how many bytes that was. */
  public long trim() {
    return trimTo(0);
  }

  /** Like {@link #trim}, but stops once the pool reserves no more than this many bytes. */
  public long trimTo(long bytes) {
    requireSize(bytes);
    return lock.call(() -> lock.isClosed() ? 0 : allocator.pool().trim(bytes));
  }

  private static void requireSize(long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("a memory pool cannot keep to " + bytes + " bytes");
    }
  }
}
