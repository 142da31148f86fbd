package dev.weir.runtime.timeline;

import dev.weir.runtime.DeviceException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Makes a failure stick to one logical stream from a tick on, and to every stream that waits for
 * that work. Other streams on the same queue are not affected. Any thread may call it.
 *
 * <p>A failure propagates along the waits for timepoints that are still outstanding. A timepoint
 * that is done cannot fail any more. So it drops its waiters, and a later wait copies its outcome.
 */
public final class StickyFailure {
  private static final long NEVER = Long.MAX_VALUE;

  /**
   * One lock for the process, since a stream can wait for a stream of another device. Nothing slow
   * happens under it.
   */
  private static final Object LOCK = new Object();

  private record Propagation(StickyFailure target, long tick) {}

  /**
   * The stream's timepoints that are not known to be done, oldest first. It changes under both
   * {@link #LOCK} and the device's lock, so either is enough to read it.
   */
  final Deque<Timepoint> outstanding = new ArrayDeque<>(4);

  // These are written under LOCK, and the failure is written first.
  private volatile @Nullable DeviceException failure;
  private volatile long failedFrom = NEVER;
  private volatile long abortedFrom = NEVER;

  /**
   * Set when the stream itself is aborted. A replay's commands all share one early tick, so the
   * ticks alone would not skip them.
   */
  volatile boolean streamAborted;

  /** The failure that applies at this tick, if any. */
  public @Nullable DeviceException at(long tick) {
    return tick >= failedFrom ? failure : null;
  }

  /** Whether the stream itself was aborted, as opposed to a stream that it waited for. */
  public boolean isStreamAborted() {
    return streamAborted;
  }

  /** Whether a command at this tick must be skipped. */
  public boolean skips(long tick) {
    return streamAborted || tick >= failedFrom;
  }

  /** Whether the work up to this tick includes, or waits for, aborted work. */
  public boolean isAbortedAt(long tick) {
    return tick >= abortedFrom;
  }

  /** Fails the stream from the first tick of the failed command's batch. */
  public void fail(long tick, DeviceException cause) {
    propagate(tick, cause, false);
  }

  /** Returns what fails the stream from this tick on. */
  Consumer<DeviceException> from(long tick) {
    return cause -> fail(tick, cause);
  }

  void propagate(long tick, DeviceException cause, boolean isAbort) {
    synchronized (LOCK) {
      Queue<Propagation> pending = new ArrayDeque<>();
      for (var next = new Propagation(this, tick); next != null; next = pending.poll()) {
        next.target.apply(next.tick, cause, isAbort, pending);
      }
    }
  }

  private void apply(
      long tick, DeviceException cause, boolean isAbort, Queue<Propagation> pending) {
    long known = isAbort ? abortedFrom : failedFrom;
    if (tick >= known) {
      return;
    }
    if (tick < failedFrom) {
      failure = cause;
      failedFrom = tick;
    }
    if (isAbort) {
      abortedFrom = tick;
    }
    for (Timepoint point : outstanding) {
      if (point.tick >= tick && point.tick < known && point.waiters != null) {
        point.waiters.forEach(
            waiter -> pending.add(new Propagation(waiter.failure(), waiter.tick())));
      }
    }
  }

  /** Makes the stream's wait at this tick share the outcome of a timepoint. */
  void dependOn(Timepoint point, long tick) {
    // An idle stream never retires its last timepoint, and an event there may be waited for any
    // number of times. So a timepoint that is done gets no more waiters.
    boolean done = point.isDone();
    synchronized (LOCK) {
      DeviceException cause = point.failure();
      if (cause != null) {
        propagate(tick, cause, point.isAborted());
      }
      if (!done && point.waiters != null) {
        point.waiters.add(new Timepoint.Waiter(this, tick));
      }
    }
  }

  void add(Timepoint point) {
    synchronized (LOCK) {
      outstanding.add(point);
    }
  }

  Timepoint removeOldest() {
    synchronized (LOCK) {
      Timepoint point = outstanding.remove();
      point.waiters = null;
      return point;
    }
  }
}
