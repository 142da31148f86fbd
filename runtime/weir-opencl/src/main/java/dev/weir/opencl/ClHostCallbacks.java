package dev.weir.opencl;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import java.lang.foreign.Arena;
import java.util.ArrayDeque;
import java.util.Queue;

/**
 * Puts host code into one queue's order. The queue gets a barrier on a user event, and a thread
 * waits for what must come first, runs the code, and sets the event. On a synchronous device the
 * caller does the waiting and runs the code.
 */
final class ClHostCallbacks {
  /** The status of a user event whose code did not run, because what came first failed. */
  private static final int FAILED = -14;

  private record Step(long after, Runnable code, long release) {}

  private final ClContext context;
  private final long queue;

  // Guarded by this. The first step is running or about to.
  private final Queue<Step> steps = new ArrayDeque<>();

  ClHostCallbacks(ClContext context, long queue) {
    this.context = context;
    this.queue = queue;
  }

  /** Holds a queue's later commands back until an event of its context is complete. */
  static void barrier(long queue, long event) {
    try (Arena arena = Arena.ofConfined()) {
      Cl.BARRIER.call(queue, 1, arena.allocateFrom(JAVA_LONG, event).address(), 0);
    }
  }

  /** Runs code, which must not throw, after the queue's earlier commands. */
  void run(Runnable code) {
    runAfter(Cl.MARKER.enqueue(queue, 0, 0), code);
  }

  /** Holds the queue back for an event of any context, and takes over the reference to that. */
  void runAfter(long event, Runnable code) {
    if (context.synchronous) {
      runNow(event, code);
      return;
    }
    long release = 0;
    try {
      LaunchCalls.flush(queue);
      release = Cl.CREATE_USER_EVENT.make(context.handle);
      barrier(queue, release);
    } catch (RuntimeException failure) {
      Cl.RELEASE_EVENT.release(event);
      if (release != 0) {
        Cl.RELEASE_EVENT.release(release);
      }
      throw failure;
    }
    synchronized (this) {
      steps.add(new Step(event, code, release));
      if (steps.size() == 1) {
        context.threads.execute(this::work);
      }
    }
  }

  private static void runNow(long event, Runnable code) {
    int status = ClFence.block(event);
    Cl.RELEASE_EVENT.release(event);
    Status.check(Cl.WAIT_FOR_EVENTS.symbol, status);
    code.run();
  }

  private void work() {
    Step step;
    synchronized (this) {
      step = steps.peek();
    }
    while (step != null) {
      boolean ready = ClFence.block(step.after) == 0;
      Cl.RELEASE_EVENT.release(step.after);
      if (ready) {
        step.code.run();
        // The code may leave its thread interrupted, which must not reach the next step.
        var _ = Thread.interrupted();
      }
      Cl.SET_USER_EVENT.call(step.release, ready ? 0 : FAILED);
      Cl.RELEASE_EVENT.release(step.release);
      synchronized (this) {
        steps.remove();
        step = steps.peek();
      }
    }
  }
}
