package dev.weir.runtime.kernelcheck;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.command.CommandObserver;
import dev.weir.runtime.driver.ContextExtensions;
import dev.weir.runtime.driver.ForwardingQueue;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.trace.Fault;
import java.util.ArrayList;
import java.util.List;

/** Wraps a driver's queue, and turns each traced launch into a {@link MeasuredLaunch}. */
final class NumericsQueue extends ForwardingQueue {
  private static final long MIN_STAGING_BYTES = 64 << 10;

  /** Drops kernel check's report of a NaN, which would be a second finding for the same cause. */
  private record KernelObserver(Observer observer) implements Observer {
    @Override
    public boolean starting() {
      return observer.starting();
    }

    @Override
    public void failed(Throwable cause) {
      observer.failed(cause);
    }

    @Override
    public void noticed(Throwable oddity) {
      if (!(oddity instanceof KernelViolation found && found.fault() == Fault.NON_FINITE)) {
        observer.noticed(oddity);
      }
    }

    @Override
    public void lost(Throwable cause) {
      observer.lost(cause);
    }

    @Override
    public void finished() {
      observer.finished();
    }
  }

  private final Context device;
  private final NonFiniteTracker tracker;

  /** The last is the largest, and has this size. The others may still have launches pending. */
  private final List<HostMemory> staging = new ArrayList<>();

  private long stagingBytes;

  NumericsQueue(Context device, CommandQueue queue, NonFiniteTracker tracker) {
    super(queue);
    this.device = device;
    this.tracker = tracker;
  }

  @Override
  public void launch(Program program, Grid grid, List<Object> arguments, Observer observer) {
    var checked = (CheckedProgram) program;
    if (!(observer instanceof CommandObserver command) || !command.trace().isOn()) {
      queue.launch(checked.program(), grid, arguments, observer);
      return;
    }
    boolean poisons = ContextExtensions.of(device).poison() != null;
    var launch = new MeasuredLaunch(checked.kernel(), arguments, command.trace(), poisons);
    HostMemory copies;
    try {
      copies = stagingFor(launch.stagingBytes());
    } catch (DeviceException full) {
      launch.failed(full);
      queue.launch(checked.program(), grid, arguments, observer);
      return;
    }
    launch.enqueue(
        queue,
        copies,
        tracker,
        () -> queue.launch(checked.program(), grid, arguments, new KernelObserver(observer)));
  }

  @Override
  public void closeByForce() {
    end(queue::closeByForce);
  }

  @Override
  public void close() {
    end(queue::close);
  }

  private void end(Runnable closing) {
    var failures = new FailureCollector();
    failures.attempt(closing);
    failures.attemptEach(staging, HostMemory::close);
    failures.throwIfAny();
  }

  /** Each is at least twice the last, so the earlier ones together are smaller than the newest. */
  private HostMemory stagingFor(long bytes) {
    if (staging.isEmpty() || stagingBytes < bytes) {
      long size = Math.max(bytes, Math.max(MIN_STAGING_BYTES, 2 * stagingBytes));
      staging.add(device.allocateHost(size));
      stagingBytes = size;
    }
    return staging.getLast();
  }
}
