package dev.weir.runtime.shake;

import dev.weir.runtime.Priority;
import dev.weir.runtime.driver.ForwardingContext;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.schedule.ScheduledCommand;
import dev.weir.trace.TraceEvent;
import java.lang.foreign.MemorySegment;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;

/**
 * Wraps any driver's device so that its commands run when an {@link InProcessScheduler} releases
 * them. It has no graphs of its own, so that a replay's branches are shaken too.
 */
public final class ShakenContext extends ForwardingContext {
  private final InProcessScheduler scheduler;

  /** Wraps a device. */
  public ShakenContext(Context device, InProcessScheduler scheduler) {
    super(device);
    this.scheduler = scheduler;
  }

  @Override
  public void onTraceEvent(TraceEvent event) {
    scheduler.onTraceEvent(event);
    super.onTraceEvent(event);
  }

  @Override
  public void afterCall() {
    super.afterCall();
    scheduler.pause();
  }

  @Override
  public boolean query(BooleanSupplier isComplete) {
    return scheduler.query(() -> super.query(isComplete));
  }

  @Override
  public boolean timedWait(BooleanSupplier isOver, BooleanSupplier wait) {
    return scheduler.timedWait(isOver, () -> super.timedWait(isOver, wait));
  }

  @Override
  public CommandQueue createQueue(Priority priority, boolean unordered, Set<String> flags) {
    Supplier<ShakenQueue> make =
        () -> new ShakenQueue(device.createQueue(priority, false, flags), scheduler, work());
    return unordered ? new UnorderedQueue(make) : make.get();
  }

  /** A wrapped queue may be busy with work that Weir does not see. */
  @Override
  public CommandQueue wrapQueue(MemorySegment handle) {
    return new ShakenQueue(
        device.wrapQueue(handle), scheduler, ScheduledCommand.Behavior.MAY_BLOCK);
  }

  /** Where kernels are host code, they can block as a callback can. */
  private ScheduledCommand.Behavior work() {
    return device.usesHostAddresses()
        ? ScheduledCommand.Behavior.MAY_BLOCK
        : ScheduledCommand.Behavior.DEVICE_WORK;
  }
}
