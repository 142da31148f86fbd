package dev.weir.runtime.kernelcheck;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.Grid;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.spi.Observer;
import dev.weir.runtime.spi.Program;
import dev.weir.runtime.spi.Region;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;

/** A driver's queue, whose launches become {@link CheckedLaunch}es. */
final class CheckedQueue implements CommandQueue {
  private static final long LEAST_SCRATCH = 64 << 10;

  private final Context device;
  private final CommandQueue queue;

  /** The last is the largest. The others may still have launches pending. */
  private final List<ShadowBuffers> scratches = new ArrayList<>();

  CheckedQueue(Context device, CommandQueue queue) {
    this.device = device;
    this.queue = queue;
  }

  @Override
  public void launch(Program program, Grid grid, List<Object> arguments, Observer observer) {
    var checked = (CheckedProgram) program;
    var layout = new RedZoneLayout(checked.kernel(), arguments, device.alignment());
    new CheckedLaunch(layout, scratchFor(layout.bytes()), arguments, observer)
        .enqueue(queue, checked, grid);
  }

  @Override
  public void copy(Region from, Region to, Observer observer) {
    queue.copy(from, to, observer);
  }

  @Override
  public void fill(Region region, byte[] pattern, Observer observer) {
    queue.fill(region, pattern, observer);
  }

  @Override
  public void callback(Runnable action, Observer observer) {
    queue.callback(action, observer);
  }

  @Override
  public void call(Runnable library, Observer observer) {
    queue.call(library, observer);
  }

  @Override
  public Fence mark() {
    return queue.mark();
  }

  @Override
  public void await(Fence fence) {
    queue.await(fence);
  }

  @Override
  public boolean isIdle() {
    return queue.isIdle();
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
    end(queue::closeByForce);
  }

  @Override
  public void close() {
    end(queue::close);
  }

  private void end(Runnable closing) {
    var failures = new FailureCollector();
    failures.attempt(closing);
    failures.attemptEach(scratches, ShadowBuffers::close);
    failures.throwIfAny();
  }

  /**
   * Where there is room it at least doubles, so that all the smaller ones together are no larger
   * than the last.
   */
  private ShadowBuffers scratchFor(long bytes) {
    long held = scratches.isEmpty() ? 0 : scratches.getLast().bytes();
    if (held == 0 || held < bytes) {
      long roomy = Math.max(bytes, Math.max(LEAST_SCRATCH, 2 * held));
      try {
        scratches.add(ShadowBuffers.allocate(device, roomy));
      } catch (DeviceException full) {
        if (roomy == bytes) {
          throw full;
        }
        scratches.add(ShadowBuffers.allocate(device, bytes));
      }
    }
    return scratches.getLast();
  }
}
