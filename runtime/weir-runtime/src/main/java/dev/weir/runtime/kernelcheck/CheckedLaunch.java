package dev.weir.runtime.kernelcheck;

import dev.weir.runtime.Grid;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Region;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;

/**
 * One launch under kernel check. It runs on copies of its arguments with red zones around them, so
 * a stray write harms nothing and can be detected. Every step is a command on the queue, and the
 * host waits for none of them. This object observes those commands.
 */
final class CheckedLaunch implements Observer {
  /** Only one kernel runs at a time in the process, so that a crash can be attributed to it. */
  private static final Semaphore TURN = new Semaphore(1, true);

  /** Observes the callbacks that take and release the turn, which must never be skipped. */
  private final class TurnObserver implements Observer {
    @Override
    public boolean starting() {
      return true;
    }

    @Override
    public void failed(Throwable cause) {}

    /** If this launch has the turn, the device failed while its kernel ran. */
    @Override
    public void lost(Throwable cause) {
      if (stage.getAndSet(Stage.OVER) == Stage.RUNNING) {
        if (healthy) {
          observer.failed(cause);
        }
        releaseTurn();
      }
    }

    @Override
    public void finished() {}
  }

  private enum Stage {
    WAITING,
    RUNNING,
    OVER
  }

  private final AtomicReference<Stage> stage = new AtomicReference<>(Stage.WAITING);
  private final RedZoneLayout layout;
  private final ShadowBuffers shadow;
  private final List<Object> values;
  private final Observer observer;
  private volatile boolean started;
  private volatile boolean healthy;

  CheckedLaunch(
      RedZoneLayout layout, ShadowBuffers shadow, List<Object> values, Observer observer) {
    this.layout = layout;
    this.shadow = shadow;
    this.values = values;
    this.observer = observer;
  }

  void enqueue(CommandQueue queue, CheckedProgram program, Grid grid) {
    queue.callback(this::begin, new TurnObserver());
    boolean enqueued = false;
    try {
      var copies = new ArrayList<>(values);
      for (RedZoneLayout.AliasGroup group : layout.groups) {
        queue.fill(onDevice(group.from(), group.to(), ""), new byte[] {group.guard()}, this);
        queue.copy(group.original(), onDevice(group.start(), group.end(), ""), this);
        group.arguments().forEach(argument -> copies.set(argument.index(), copyOf(argument)));
      }
      snapshot(queue, shadow.before());
      queue.launch(program.program(), grid, copies, this);
      snapshot(queue, shadow.after());
      for (RedZoneLayout.PlacedArgument argument : layout.arguments()) {
        if (argument.parameter().role().writes()) {
          queue.copy(copyOf(argument), argument.region(), this);
        }
      }
      enqueued = true;
    } finally {
      boolean inspect = enqueued;
      queue.callback(() -> end(inspect), new TurnObserver());
    }
  }

  @Override
  public boolean starting() {
    return healthy;
  }

  @Override
  public void failed(Throwable cause) {
    healthy = false;
    observer.failed(cause);
  }

  @Override
  public void finished() {}

  private void begin() {
    TURN.acquireUninterruptibly();
    if (stage.compareAndSet(Stage.WAITING, Stage.RUNNING)) {
      started = observer.starting();
      healthy = started;
    } else {
      TURN.release();
    }
  }

  private void end(boolean inspect) {
    if (stage.getAndSet(Stage.OVER) != Stage.RUNNING) {
      return;
    }
    try {
      if (healthy && inspect) {
        inspect();
      }
    } catch (RuntimeException failure) {
      observer.failed(failure);
    } finally {
      releaseTurn();
    }
  }

  private void releaseTurn() {
    if (started) {
      observer.finished();
    }
    TURN.release();
  }

  private void inspect() {

    var check =
        new RedZoneCheck(layout, values, shadow.before().segment(), shadow.after().segment());
    KernelViolation stray = check.strayWrite();
    if (stray != null) {
      throw stray;
    }
    KernelViolation nonFinite = check.newNonFinite();
    if (nonFinite != null) {
      observer.noticed(nonFinite);
    }
  }

  private void snapshot(CommandQueue queue, HostMemory into) {
    queue.copy(onDevice(0, layout.bytes(), ""), new Region(into, 0, layout.bytes(), ""), this);
  }

  private Region copyOf(RedZoneLayout.PlacedArgument argument) {
    return onDevice(argument.start(), argument.end(), argument.region().name());
  }

  private Region onDevice(long from, long to, String name) {
    return new Region(shadow.device(), from, to - from, name);
  }
}
