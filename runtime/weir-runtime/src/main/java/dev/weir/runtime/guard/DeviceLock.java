package dev.weir.runtime.guard;

import dev.weir.runtime.driver.ContextExtensions;
import dev.weir.trace.Tracer;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The one lock of a device. A call validates its arguments, emits its trace events and calls the
 * driver while it holds the lock. So the trace has the order that the device saw, and nothing is
 * closed between a check and its use.
 *
 * <p>No thread waits for the device while it holds the lock; see {@link #callUnlocked}. Locks nest
 * in this order: the device's lock, an event's monitor, the tracer's lock.
 */
public final class DeviceLock {
  private static final AtomicLong CREATED = new AtomicLong();

  /** Of two devices' locks, the one with the lower rank is taken first. */
  private final long rank = CREATED.incrementAndGet();

  private final DeviceIdentity device;
  private final Tracer tracer;
  private final ContextExtensions extensions;
  private final boolean hasExtensions;
  private final ReentrantLock lock = new ReentrantLock();
  private final Condition changed = lock.newCondition();
  private int unlockedCalls;
  private volatile boolean closed;

  public DeviceLock(DeviceIdentity device, Tracer tracer, ContextExtensions extensions) {
    this.device = device;
    this.tracer = tracer;
    this.extensions = extensions;
    hasExtensions = !extensions.equals(ContextExtensions.NONE);
  }

  /**
   * Takes the lock for a call of the program's. It throws inside a {@link UserCodeScope} or a trace
   * listener, where the call could deadlock.
   */
  public void lock() {
    UserCodeScope scope = UserCodeScope.current();
    if (scope != null) {
      throw reentryError(scope.description());
    }
    lockInAnyScope();
  }

  /** Whether {@link #lock} would accept the current thread. */
  public boolean isAvailable() {
    return UserCodeScope.current() == null && !tracer.isInListener();
  }

  public void unlock() {
    lock.unlock();
    if (hasExtensions && !lock.isHeldByCurrentThread()) {
      extensions.afterCall();
    }
  }

  /** Runs code between {@link #lock} and {@link #unlock}. */
  public void run(Runnable body) {
    lock();
    try {
      body.run();
    } finally {
      unlock();
    }
  }

  /** Like {@link #run}, for code with a result. */
  public <T extends @Nullable Object> T call(Supplier<T> body) {
    lock();
    try {
      return body.get();
    } finally {
      unlock();
    }
  }

  /**
   * Like {@link #call}, under another device's lock too. The code must not release either of them.
   */
  public <T> T callWith(DeviceLock other, Supplier<T> body) {
    if (other.rank < rank) {
      return other.callWith(this, body);
    }
    lock();
    other.lock.lock();
    try {
      return body.get();
    } finally {
      // The extensions may block, so they run only when both locks are free.
      other.lock.unlock();
      unlock();
      other.extensions.afterCall();
    }
  }

  /** Like {@link #call}, for a host access, which may be nested in another host access. */
  public <T> T callInAnyScope(Supplier<T> body) {
    lockInAnyScope();
    try {
      return body.get();
    } finally {
      unlock();
    }
  }

  /**
   * Releases the lock for the length of a slow call. The device stays open until the call returns,
   * but anything else may change.
   */
  public <T> T callUnlocked(Supplier<T> slow) {
    unlockedCalls++;
    lock.unlock();
    try {
      return slow.get();
    } finally {
      lock.lock();
      unlockedCalls--;
      signalAll();
    }
  }

  /** Like {@link #callUnlocked}, for code with no result. */
  public void runUnlocked(Runnable slow) {
    var _ =
        callUnlocked(
            () -> {
              slow.run();
              return true;
            });
  }

  /**
   * Releases the lock until a condition holds. The condition is tested again after each {@link
   * #signalAll} and at the end of each {@link #callUnlocked}.
   */
  public void awaitUntil(BooleanSupplier condition) {
    while (!condition.getAsBoolean()) {
      changed.awaitUninterruptibly();
    }
  }

  /** Wakes the threads in {@link #awaitUntil}. */
  public void signalAll() {
    changed.signalAll();
  }

  /** Marks the device closed, and waits until no thread is in {@link #callUnlocked}. */
  public void close() {
    closed = true;
    awaitUntil(() -> unlockedCalls == 0);
  }

  public boolean isClosed() {
    return closed;
  }

  public void requireOpen() {
    if (closed) {
      throw new IllegalStateException(device + " is closed");
    }
  }

  private void lockInAnyScope() {
    if (tracer.isInListener()) {
      throw reentryError("a trace listener");
    }
    lock.lock();
  }

  private IllegalStateException reentryError(String scope) {
    return new IllegalStateException(
        device + " cannot be used from inside " + scope + "; make the call after that returns");
  }
}
