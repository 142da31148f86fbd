package dev.weir.runtime.shake;

import dev.weir.runtime.spi.Fence;
import dev.weir.schedule.ScheduledCommand;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * A driver's fence, and the last scheduled command before it. Waiting for the fence releases that
 * command.
 */
record ShakenFence(Fence fence, ScheduledCommand command, InProcessScheduler scheduler)
    implements Fence {
  private static final long LAG_NANOS = 100_000_000;

  /**
   * A driver reports that work is done slightly after its last callback has run. Waiting for that
   * report keeps the answer, and the memory that the pool then reuses, the same in every run.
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
    return scheduler.isFinished(command) && becomesTrueSoon(fence::isDone);
  }

  @Override
  public boolean await(long timeoutNanos) {
    scheduler.updateForHost(locked -> locked.hostWaitsFor(command));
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
