package dev.weir.runtime;

import dev.weir.runtime.caller.Enclosure;
import dev.weir.runtime.shake.InProcessScheduler;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A device's lock. A call checks its arguments, traces and reaches the driver all inside it, so the
 * trace has the order that the device saw, and nothing is closed between a check and its use.
 *
 * <p>Nobody waits for the device while holding it. Locks nest as gate, event, tracer.
 */
final class Gate {
  private final String device;
  private final Recorder recorder;
  private final @Nullable InProcessScheduler shaker;
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition changed = lock.newCondition();
  private int away;
  private volatile boolean closed;

  Gate(String device, Recorder recorder, @Nullable InProcessScheduler shaker) {
    this.shaker = shaker;
    this.device = device;
    this.recorder = recorder;
  }

  /** Locks on behalf of the user, who must not be somewhere from which that could deadlock. */
  void enter() {
    requireNoEnclosure();
    lock();
  }

  void leave() {
    lock.unlock();
    if (shaker != null && !lock.isHeldByCurrentThread()) {
      shaker.pause();
    }
  }

  <T> T call(Supplier<T> body) {
    requireNoEnclosure();
    return callFromHostCode(body);
  }

  /** For calls that may nest inside a host buffer's view. */
  <T> T callFromHostCode(Supplier<T> body) {
    lock();
    try {
      return body.get();
    } finally {
      leave();
    }
  }

  void run(Runnable body) {
    enter();
    try {
      body.run();
    } finally {
      leave();
    }
  }

  /**
   * Lets go of the lock for a slow driver call. The device outlives the call; anything else may
   * change.
   */
  <T> T outside(Supplier<T> slow) {
    away++;
    lock.unlock();
    try {
      return slow.get();
    } finally {
      lock.lock();
      away--;
      announce();
    }
  }

  void runOutside(Runnable slow) {
    var _ =
        outside(
            () -> {
              slow.run();
              return true;
            });
  }

  /** Lets go of the lock until something holds that is {@link #announce}d or done outside. */
  void awaitUntil(BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      changed.awaitUninterruptibly();
    }
  }

  void announce() {
    changed.signalAll();
  }

  /** Refuses all further use, and waits until no thread is {@link #outside}. */
  void close() {
    closed = true;
    awaitUntil(() -> away == 0);
  }

  boolean isClosed() {
    return closed;
  }

  void requireOpen() {
    if (closed) {
      throw new IllegalStateException("device " + device + " is closed");
    }
  }

  private void requireNoEnclosure() {
    Enclosure inside = Enclosure.current();
    if (inside != null) {
      throw refusal(inside.what());
    }
  }

  private void lock() {
    if (recorder.isInListener()) {
      throw refusal("a trace listener");
    }
    lock.lock();
  }

  private IllegalStateException refusal(String inside) {
    return new IllegalStateException(
        "device "
            + device
            + " cannot be used from inside "
            + inside
            + "; make the call after that returns");
  }
}
