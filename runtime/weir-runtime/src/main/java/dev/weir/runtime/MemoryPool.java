package dev.weir.runtime;

/**
 * The controls of the pool that a device's buffers, or its host buffers, come from. Freed memory
 * stays in the pool until it is trimmed, memory runs out, or the device is closed.
 *
 * <p>Any thread may use it, and nothing here waits for work.
 */
public final class MemoryPool {
  private final Core core;
  private final Allocator pool;

  MemoryPool(Core core, Allocator pool) {
    this.core = core;
    this.pool = pool;
  }

  /** Its books, which can still be read when the device is closed. */
  public MemoryStatistics statistics() {
    return core.gate.call(pool.heap::statistics);
  }

  /** Starts the peaks in its statistics anew. */
  public void resetPeaks() {
    core.gate.run(pool.heap::resetPeaks);
  }

  /** The most that it will reserve; {@link Long#MAX_VALUE} unless one was set. */
  public long limit() {
    return core.gate.call(() -> pool.limit);
  }

  /** Sets the most that it will reserve, and trims to that as far as open buffers allow. */
  public void setLimit(long bytes) {
    requireSize(bytes);
    core.gate.run(
        () -> {
          core.root.requireOpen();
          pool.limit = bytes;
          pool.heap.trim(bytes);
        });
  }

  /** Gives the driver every segment that nothing uses, and returns how many bytes that was. */
  public long trim() {
    return trimTo(0);
  }

  /** The same, but stops once it reserves no more than this. */
  public long trimTo(long bytes) {
    requireSize(bytes);
    return core.gate.call(() -> core.gate.isClosed() ? 0 : pool.heap.trim(bytes));
  }

  private static void requireSize(long bytes) {
    if (bytes < 0) {
      throw new IllegalArgumentException("a memory pool cannot keep to " + bytes + " bytes");
    }
  }
}
