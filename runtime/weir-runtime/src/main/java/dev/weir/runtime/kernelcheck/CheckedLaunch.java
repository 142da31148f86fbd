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
 * One launch, run on guarded copies of its arguments, so that a stray write harms nothing and can
 * be seen. All of it is in the queue's order, and the host waits for none of it. It observes the
 * commands that it is made of.
 */
final class CheckedLaunch implements Observer {
  /** One kernel runs at a time in the process, so that a crash can only be that one's. */
  private static final Semaphore TURN = new Semaphore(1, true);

  /** For taking and giving back the turn, which must happen whatever else is skipped. */
  private final class TurnObserver implements Observer {
    @Override
    public boolean starting() {
      return true;
    }

    @Override
    public void failed(Throwable cause) {}

    /** If it has the turn, the device failed while this kernel ran. */
    @Override
    public void lost(Throwable cause) {
      if (stage.getAndSet(Stage.OVER) == Stage.RUNNING) {
        if (sound) {
          observer.failed(cause);
        }
        giveBack();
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
  private final ShadowBuffers scratch;
  private final List<Object> values;
  private final Observer observer;
  private volatile boolean started;
  private volatile boolean sound;

  CheckedLaunch(
      RedZoneLayout layout, ShadowBuffers scratch, List<Object> values, Observer observer) {
    this.layout = layout;
    this.scratch = scratch;
    this.values = values;
    this.observer = observer;
  }

  void enqueue(CommandQueue queue, CheckedProgram program, Grid grid) {
    queue.callback(this::begin, new TurnObserver());
    boolean whole = false;
    try {
      var copies = new ArrayList<>(values);
      for (RedZoneLayout.AliasGroup island : layout.islands) {
        queue.fill(onDevice(island.from(), island.to(), ""), new byte[] {island.guard()}, this);
        queue.copy(island.original(), onDevice(island.start(), island.end(), ""), this);
        island.arguments().forEach(argument -> copies.set(argument.index(), copyOf(argument)));
      }
      snapshot(queue, scratch.before());
      queue.launch(program.program(), grid, copies, this);
      snapshot(queue, scratch.after());
      for (RedZoneLayout.PlacedArgument argument : layout.arguments()) {
        if (argument.parameter().role().writes()) {
          queue.copy(copyOf(argument), argument.region(), this);
        }
      }
      whole = true;
    } finally {
      boolean inspect = whole;
      queue.callback(() -> end(inspect), new TurnObserver());
    }
  }

  @Override
  public boolean starting() {
    return sound;
  }

  @Override
  public void failed(Throwable cause) {
    sound = false;
    observer.failed(cause);
  }

  @Override
  public void finished() {}

  private void begin() {
    TURN.acquireUninterruptibly();
    if (stage.compareAndSet(Stage.WAITING, Stage.RUNNING)) {
      started = observer.starting();
      sound = started;
    } else {
      TURN.release();
    }
  }

  private void end(boolean inspect) {
    if (stage.getAndSet(Stage.OVER) != Stage.RUNNING) {
      return;
    }
    try {
      if (sound && inspect) {
        inspect();
      }
    } catch (RuntimeException failure) {
      observer.failed(failure);
    } finally {
      giveBack();
    }
  }

  private void giveBack() {
    if (started) {
      observer.finished();
    }
    TURN.release();
  }

  private void inspect() {

    var inspection =
        new RedZoneCheck(layout, values, scratch.before().segment(), scratch.after().segment());
    KernelViolation stray = inspection.strayWrite();
    if (stray != null) {
      throw stray;
    }
    KernelViolation nonFinite = inspection.newNonFinite();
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
    return new Region(scratch.device(), from, to - from, name);
  }
}
