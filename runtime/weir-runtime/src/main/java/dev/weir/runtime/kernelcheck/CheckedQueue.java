package dev.weir.runtime.kernelcheck;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.driver.ForwardingQueue;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import java.util.ArrayList;
import java.util.List;

/** Wraps a driver's queue, and turns each launch into a {@link CheckedLaunch}. */
final class CheckedQueue extends ForwardingQueue {
  private static final long MIN_SHADOW_BYTES = 64 << 10;

  private final Context device;

  /** The last is the largest. The others may still have launches pending. */
  private final List<ShadowBuffers> shadows = new ArrayList<>();

  CheckedQueue(Context device, CommandQueue queue) {
    super(queue);
    this.device = device;
  }

  @Override
  public void launch(Program program, Grid grid, List<Object> arguments, Observer observer) {
    var checked = (CheckedProgram) program;
    var layout = new RedZoneLayout(checked.kernel(), arguments, device.alignment());
    new CheckedLaunch(layout, shadowFor(layout.bytes()), arguments, observer)
        .enqueue(queue, checked, grid);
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
    failures.attemptEach(shadows, ShadowBuffers::close);
    failures.throwIfAny();
  }

  /**
   * If memory allows, each new set is at least twice as large as the last. So all the earlier sets
   * together are no larger than the newest.
   */
  private ShadowBuffers shadowFor(long bytes) {
    long held = shadows.isEmpty() ? 0 : shadows.getLast().bytes();
    if (held == 0 || held < bytes) {
      long preferred = Math.max(bytes, Math.max(MIN_SHADOW_BYTES, 2 * held));
      try {
        shadows.add(ShadowBuffers.allocate(device, preferred));
      } catch (DeviceException full) {
        if (preferred == bytes) {
          throw full;
        }
        shadows.add(ShadowBuffers.allocate(device, bytes));
      }
    }
    return shadows.getLast();
  }
}
