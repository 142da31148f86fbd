package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.Fence;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** A fence that is one reference to a {@code cl_event}. */
final class ClFence implements Fence {
  private static final int EXECUTION_STATUS = 0x11D3;
  private static final int COMMAND_END = 0x1283;

  final NativeContext context;
  final long event;

  private @Nullable CountDownLatch waiterDone;
  private volatile boolean done;

  /** Takes ownership of the reference. */
  ClFence(NativeContext context, long event) {
    this.context = context;
    this.event = event;
  }

  /** Blocks in OpenCL until an event completes or fails, and returns the status of the wait. */
  static int waitFor(long event) {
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
            "a command on device " + context.deviceName + " failed with " + ClErrors.name(status));
      }
      if (status == 0) {
        // A query is not a synchronization point: the host may read the results only after a wait.
        Cl.WAIT_FOR_EVENTS.check(waitFor(event));
        done = true;
      }
    }
    return done;
  }

  /** OpenCL has no timed wait, so a waiter thread blocks in OpenCL and this one waits for it. */
  @Override
  public boolean await(long timeoutNanos) {
    if (isDone()) {
      return true;
    }
    boolean interrupted = Thread.interrupted();
    try {
      // A platform's wait can return while the event is not complete, and that must not spin.
      if (startWaiter().await(timeoutNanos, TimeUnit.NANOSECONDS) && !isDone()) {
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

  private synchronized CountDownLatch startWaiter() {
    if (waiterDone == null) {
      var finished = new CountDownLatch(1);
      Cl.RETAIN_EVENT.retain(event);
      context.waiterThreads.execute(
          () -> {
            try {
              var _ = waitFor(event);
              Cl.RELEASE_EVENT.release(event);
            } finally {
              finished.countDown();
            }
          });
      waiterDone = finished;
    }
    return waiterDone;
  }
}
