package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * Runs host callbacks in one queue's order.
 *
 * <p>The queue gets a barrier on a user event. A waiter thread waits for the earlier commands, runs
 * the callback, and then sets the event. On a synchronous device, the caller waits and runs the
 * callback itself.
 */
final class ClHostCallbacks {
  /** The status of a user event whose callback did not run, because an earlier command failed. */
  private static final int FAILED = -14;

  /** Code to run once {@code after} completes, and the user event that then unblocks the queue. */
  private record QueuedCallback(long after, Runnable code, long userEvent) {}

  private final NativeContext context;
  private final long queue;

  // Guarded by this. The first callback is running or about to run.
  private final Queue<QueuedCallback> pending = new ArrayDeque<>();

  ClHostCallbacks(NativeContext context, long queue) {
    this.context = context;
    this.queue = queue;
  }

  /** Makes a queue's later commands wait for an event of the same context. */
  static void enqueueBarrier(long queue, long event) {
    try (Arena arena = Arena.ofConfined()) {
      Cl.BARRIER.call(queue, 1, arena.allocateFrom(JAVA_LONG, event).address(), 0);
    }
  }

  /** Enqueues code, which must not throw, after the queue's earlier commands. */
  void enqueue(Runnable code) {
    enqueueAfter(Cl.MARKER.enqueue(queue, 0, 0), code);
  }

  /**
   * Enqueues code to run after an event of any context, and blocks the queue until it has run.
   * Takes ownership of the reference to the event.
   */
  void enqueueAfter(long event, Runnable code) {
    if (context.synchronous) {
      runNow(event, code);
      return;
    }
    long userEvent = 0;
    try {
      LaunchCalls.flush(queue);
      userEvent = Cl.CREATE_USER_EVENT.create(context.handle);
      enqueueBarrier(queue, userEvent);
    } catch (RuntimeException failure) {
      Cl.RELEASE_EVENT.release(event);
      if (userEvent != 0) {
        Cl.RELEASE_EVENT.release(userEvent);
      }
      throw failure;
    }
    synchronized (this) {
      pending.add(new QueuedCallback(event, code, userEvent));
      if (pending.size() == 1) {
        context.waiterThreads.execute(this::drain);
      }
    }
  }

  private static void runNow(long event, Runnable code) {
    int status = ClFence.waitFor(event);
    Cl.RELEASE_EVENT.release(event);
    Cl.WAIT_FOR_EVENTS.check(status);
    code.run();
  }

  private void drain() {
    QueuedCallback callback;
    synchronized (this) {
      callback = pending.peek();
    }
    while (callback != null) {
      boolean ready = ClFence.waitFor(callback.after) == 0;
      Cl.RELEASE_EVENT.release(callback.after);
      if (ready) {
        callback.code.run();
        // The code may leave its thread interrupted, which must not reach the next callback.
        var _ = Thread.interrupted();
      }
      Cl.SET_USER_EVENT.call(callback.userEvent, ready ? 0 : FAILED);
      Cl.RELEASE_EVENT.release(callback.userEvent);
      synchronized (this) {
        pending.remove();
        callback = pending.peek();
      }
    }
  }
}
