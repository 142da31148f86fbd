package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.Fence;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One reference to an event. */
final class ClFence implements Fence {
  private static final int EXECUTION_STATUS = 0x11D3;
  private static final int COMMAND_END = 0x1283;

  final ClContext context;
  final long event;

  private @Nullable CountDownLatch watched;
  private volatile boolean done;

  /** Takes over the reference. */
  ClFence(ClContext context, long event) {
    this.context = context;
    this.event = event;
  }

  /** Blocks in OpenCL until an event is over, and returns the status of that wait. */
  static int block(long event) {
    try (Arena arena = Arena.ofConfined()) {
      return Cl.WAIT_FOR_EVENTS.status(1, arena.allocateFrom(JAVA_LONG, event).address());
    }
  }

  @Override
  public boolean isDone() {
    if (!done) {
      int status = Cl.GET_EVENT_INFO.queryInt(event, EXECUTION_STATUS);
      if (status < 0) {
        throw new DeviceException(
            "a command on device " + context.name + " failed with " + Status.name(status));
      }
      if (status == 0) {
        // Only a wait is a synchronisation point, after which the host may read what was written.
        Status.check(Cl.WAIT_FOR_EVENTS.symbol, block(event));
        done = true;
      }
    }
    return done;
  }

  /** OpenCL has no wait with a timeout, so another thread makes the wait. */
  @Override
  public boolean await(long timeoutNanos) {
    if (isDone()) {
      return true;
    }
    boolean interrupted = Thread.interrupted();
    try {
      // A platform's wait can return while the event is not complete, and that must not spin.
      if (watch().await(timeoutNanos, TimeUnit.NANOSECONDS) && !isDone()) {
        TimeUnit.NANOSECONDS.sleep(timeoutNanos);
      }
    } catch (InterruptedException _) {
      interrupted = true;
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return isDone();
  }

  @Override
  public long nanosSince(Fence start) {
    return Cl.GET_PROFILING_INFO.queryLong(event, COMMAND_END)
        - Cl.GET_PROFILING_INFO.queryLong(((ClFence) start).event, COMMAND_END);
  }

  @Override
  public MemorySegment nativeHandle() {
    return MemorySegment.ofAddress(event);
  }

  @Override
  public void close() {
    Cl.RELEASE_EVENT.release(event);
  }

  private synchronized CountDownLatch watch() {
    if (watched == null) {
      var over = new CountDownLatch(1);
      Cl.RETAIN_EVENT.retain(event);
      context.threads.execute(
          () -> {
            try {
              var _ = block(event);
              Cl.RELEASE_EVENT.release(event);
            } finally {
              over.countDown();
            }
          });
      watched = over;
    }
    return watched;
  }
}
