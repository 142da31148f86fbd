package dev.weir.runtime.shake;

import dev.weir.runtime.Grid;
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
 * A driver's in-order queue, in which each command stands between a callback that waits for its
 * turn and one that tells of its end. The driver gets every command and every wait at once, as it
 * would have, so holding back can only add order to the program's own.
 */
final class ShakenQueue implements CommandQueue {
  /** Keeps the shaker's own callbacks running on a stream that has failed. */
  private record UnskippableObserver(Runnable instead) implements Observer {
    @Override
    public boolean starting() {
      return true;
    }

    @Override
    public void failed(Throwable cause) {
      instead.run();
    }

    @Override
    public void lost(Throwable cause) {
      instead.run();
    }

    @Override
    public void finished() {}
  }

  /** One command's turn. */
  private final class Turn {
    private final Semaphore come = new Semaphore(0);
    private volatile @Nullable Thread giver = Thread.currentThread();

    /** A synchronous device runs a callback inside the call that gives it, and cannot be held. */
    void await() {
      if (Thread.currentThread().equals(giver)) {
        shaker.update(Scheduler::giveUp);
      }
      come.acquireUninterruptibly();
    }
  }

  private final CommandQueue queue;
  private final InProcessScheduler shaker;
  private final ScheduledCommand.Sort work;
  private ScheduledCommand tail = ScheduledCommand.DONE;

  /**
   * The stream of its last traced command, with which those that the trace leaves out keep pace.
   */
  private int stream;

  ShakenQueue(CommandQueue queue, InProcessScheduler shaker, ScheduledCommand.Sort work) {
    this.queue = queue;
    this.shaker = shaker;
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
  public void fill(Region region, byte[] pattern, Observer observer) {
    enqueue(work, () -> queue.fill(region, pattern, observer));
  }

  @Override
  public void callback(Runnable action, Observer observer) {
    enqueue(ScheduledCommand.Sort.MAY_BLOCK, () -> queue.callback(action, observer));
  }

  @Override
  public void call(Runnable library, Observer observer) {
    enqueue(ScheduledCommand.Sort.MAY_BLOCK, () -> queue.call(library, observer));
  }

  @Override
  public Fence mark() {
    return new ShakenFence(queue.mark(), tail, shaker);
  }

  @Override
  public void await(Fence fence) {
    if (fence instanceof ShakenFence known) {
      queue.await(known.fence());
      tail = shaker.withScheduler(scheduler -> scheduler.join(List.of(tail, known.task())));
    } else {
      enqueue(ScheduledCommand.Sort.MAY_BLOCK, () -> queue.await(fence));
    }
  }

  @Override
  public boolean isIdle() {
    return shaker.isFinished(tail) && ShakenFence.becomesTrueSoon(queue::isIdle);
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
    shaker.update(Scheduler::giveUp);
    queue.closeByForce();
  }

  @Override
  public void close() {
    queue.close();
  }

  private void enqueue(ScheduledCommand.Sort sort, Runnable command) {
    CommandKey tag = shaker.currentKey();
    stream = tag.stream() == 0 ? stream : tag.stream();
    var turn = new Turn();
    ScheduledCommand task =
        shaker.enqueue(
            sort,
            new CommandKey(stream, tag.keys(), tag.spans()),
            List.of(tail),
            turn.come::release);
    tail = task;
    Runnable finish = () -> shaker.update(scheduler -> scheduler.finish(task));
    boolean given = false;
    try {
      queue.callback(turn::await, new UnskippableObserver(finish));
      turn.giver = null;
      command.run();
      queue.callback(finish, new UnskippableObserver(finish));
      given = true;
    } finally {
      if (!given) {
        finish.run();
      }
    }
  }
}
