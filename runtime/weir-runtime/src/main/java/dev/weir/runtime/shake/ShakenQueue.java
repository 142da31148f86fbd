package dev.weir.runtime.shake;

import dev.weir.runtime.Grid;
import dev.weir.runtime.driver.FenceRelay;
import dev.weir.runtime.spi.Command;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import dev.weir.schedule.CommandKey;
import dev.weir.schedule.ScheduledCommand;
import dev.weir.schedule.Scheduler;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.Semaphore;
import org.jspecify.annotations.Nullable;

/**
 * Wraps a driver's in-order queue. Each command is enclosed by two callbacks: the first blocks
 * until the scheduler releases the command, and the second reports its end. The driver still
 * receives every command and every wait at once, so holding a command can only add order to the
 * program's own.
 */
final class ShakenQueue implements CommandQueue {
  /** Keeps the scheduler's own callbacks running on a stream that has failed. */
  private record UnskippableObserver(Runnable fallback) implements Observer {
    @Override
    public boolean starting() {
      return true;
    }

    @Override
    public void failed(Throwable cause) {
      fallback.run();
    }

    @Override
    public void lost(Throwable cause) {
      fallback.run();
    }

    @Override
    public void finished() {}
  }

  /** Blocks one command until the scheduler releases it. */
  private final class ReleaseLatch {
    private final Semaphore released = new Semaphore(0);
    private volatile @Nullable Thread enqueuer = Thread.currentThread();

    /**
     * A synchronous device runs a callback inside the call that enqueues it, so its commands cannot
     * be held.
     */
    void await() {
      if (Thread.currentThread().equals(enqueuer)) {
        scheduler.update(Scheduler::stopHolding);
      }
      released.acquireUninterruptibly();
    }
  }

  private final CommandQueue queue;
  private final InProcessScheduler scheduler;
  private final ScheduledCommand.Behavior work;
  private ScheduledCommand tail = ScheduledCommand.DONE;

  /**
   * The key of the stream of its last traced command. Untraced commands are scheduled as part of
   * that stream.
   */
  private int stream;

  ShakenQueue(CommandQueue queue, InProcessScheduler scheduler, ScheduledCommand.Behavior work) {
    this.queue = queue;
    this.scheduler = scheduler;
    this.work = work;
  }

  @Override
  public void launch(Program program, Grid grid, List<Object> arguments, Observer observer) {
    enqueue(work, () -> queue.launch(program, grid, arguments, observer));
  }

  @Override
  public void copy(Region from, Region to, Observer observer) {
    enqueue(work, () -> queue.copy(from, to, observer));
  }

  @Override
  public void copy2D(Command.Copy2D copy, Observer observer) {
    enqueue(work, () -> queue.copy2D(copy, observer));
  }

  @Override
  public void fill(Region region, byte[] pattern, Observer observer) {
    enqueue(work, () -> queue.fill(region, pattern, observer));
  }

  @Override
  public void callback(Runnable action, Observer observer) {
    if (action instanceof FenceRelay relay && relay.awaited() instanceof ShakenFence known) {
      scheduleAfter(known);
    }
    enqueue(ScheduledCommand.Behavior.MAY_BLOCK, () -> queue.callback(action, observer));
  }

  @Override
  public void call(Runnable library, Observer observer) {
    enqueue(ScheduledCommand.Behavior.MAY_BLOCK, () -> queue.call(library, observer));
  }

  @Override
  public Fence mark() {
    return new ShakenFence(queue.mark(), tail, scheduler);
  }

  @Override
  public void await(Fence fence) {
    if (fence instanceof ShakenFence known) {
      queue.await(known.fence());
      scheduleAfter(known);
    } else {
      enqueue(ScheduledCommand.Behavior.MAY_BLOCK, () -> queue.await(fence));
    }
  }

  @Override
  public boolean isIdle() {
    return scheduler.isFinished(tail) && ShakenFence.becomesTrueSoon(queue::isIdle);
  }

  @Override
  public MemorySegment nativeHandle() {
    return queue.nativeHandle();
  }

  @Override
  public OptionalLong id() {
    return queue.id();
  }

  @Override
  public void closeByForce() {
    scheduler.update(Scheduler::stopHolding);
    queue.closeByForce();
  }

  @Override
  public void close() {
    queue.close();
  }

  private void scheduleAfter(ShakenFence fence) {
    tail = scheduler.withScheduler(locked -> locked.join(List.of(tail, fence.command())));
  }

  private void enqueue(ScheduledCommand.Behavior behavior, Runnable enqueueOnDriver) {
    CommandKey key = scheduler.currentKey();
    stream = key.stream() == 0 ? stream : key.stream();
    var latch = new ReleaseLatch();
    ScheduledCommand command =
        scheduler.enqueue(
            behavior,
            new CommandKey(stream, key.keys(), key.spans()),
            List.of(tail),
            latch.released::release);
    tail = command;
    Runnable finish = () -> scheduler.update(locked -> locked.finish(command));
    boolean enqueued = false;
    try {
      queue.callback(latch::await, new UnskippableObserver(finish));
      latch.enqueuer = null;
      enqueueOnDriver.run();
      queue.callback(finish, new UnskippableObserver(finish));
      enqueued = true;
    } finally {
      if (!enqueued) {
        finish.run();
      }
    }
  }
}
