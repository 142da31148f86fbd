package dev.weir.runtime.shake;

import dev.weir.runtime.spi.Fence;
import dev.weir.schedule.ScheduledCommand;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/** A driver's fence, and the task that it follows. Waiting for it lets that task run. */
record ShakenFence(Fence fence, ScheduledCommand task, InProcessScheduler shaker) implements Fence {
  private static final long LAG_NANOS = 100_000_000;

  /**
   * The driver says that work is done a moment after its last callback has. Waiting for that keeps
   * the answer, and the memory that the pool then reuses, the same in every run.
   */
  static boolean becomesTrueSoon(BooleanSupplier done) {
    long start = System.nanoTime();
    while (!done.getAsBoolean()) {
      if (System.nanoTime() - start > LAG_NANOS) {
        return false;
      }
      LockSupport.parkNanos(20_000);
    }
    return true;
  }

  @Override
  public boolean isDone() {
    return shaker.isFinished(task) && becomesTrueSoon(fence::isDone);
  }

  @Override
  public boolean await(long timeoutNanos) {
    shaker.updateForHost(scheduler -> scheduler.need(task));
    return fence.await(timeoutNanos);
  }

  @Override
  public long nanosSince(Fence start) {
    return fence.nanosSince(start instanceof ShakenFence known ? known.fence : start);
  }

  @Override
  public MemorySegment nativeHandle() {
    return fence.nativeHandle();
  }

  @Override
  public void close() {
    fence.close();
  }
}
