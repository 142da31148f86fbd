package dev.weir.runtime.timeline;

import dev.weir.runtime.DeviceException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Makes a failure stick to one logical stream, from one tick on, and to every stream that waits for
 * it there. Other streams on the same physical one know nothing of it. Any thread may call it.
 *
 * <p>A failure is pushed along the waits on points that are still outstanding. A point that is done
 * can fail no more, so it forgets its waiters, and a later wait copies its outcome.
 */
public final class StickyFailure {
  private static final long NEVER = Long.MAX_VALUE;

  /** Waits cross devices, so no device's gate would do. Nothing slow happens under it. */
  private static final Object LOCK = new Object();

  private record Propagation(StickyFailure fate, long tick) {}

  /** Changed under both the lock and the device's gate, and so readable under either. */
  final Deque<Timepoint> outstanding = new ArrayDeque<>(4);

  // Written under the lock, and the failure first.
  private volatile @Nullable DeviceException failure;
  private volatile long failedFrom = NEVER;
  private volatile long abortedFrom = NEVER;

  /**
   * Its own stream was aborted. A replay's commands share one early tick, and are dropped by this.
   */
  volatile boolean streamAborted;

  /** The failure that has stuck by this tick. */
  public @Nullable DeviceException at(long tick) {
    return tick >= failedFrom ? failure : null;
  }

  /** Whether its own stream was aborted. */
  public boolean isStreamAborted() {
    return streamAborted;
  }

  /** Whether a command at this tick is not to run. */
  public boolean skips(long tick) {
    return streamAborted || tick >= failedFrom;
  }

  /** Whether aborted work lies at or before this tick. */
  public boolean isAbortedAt(long tick) {
    return tick >= abortedFrom;
  }

  /** A command at this tick, or later but before the next mark or wait, has failed. */
  public void fail(long tick, DeviceException cause) {
    propagate(tick, cause, false);
  }

  void propagate(long tick, DeviceException cause, boolean dooms) {
    synchronized (LOCK) {
      Queue<Propagation> blows = new ArrayDeque<>();
      for (var blow = new Propagation(this, tick); blow != null; blow = blows.poll()) {
        blow.fate.apply(blow.tick, cause, dooms, blows);
      }
    }
  }

  private void apply(long tick, DeviceException cause, boolean dooms, Queue<Propagation> blows) {
    long known = dooms ? abortedFrom : failedFrom;
    if (tick >= known) {
      return;
    }
    if (tick < failedFrom) {
      failure = cause;
      failedFrom = tick;
    }
    if (dooms) {
      abortedFrom = tick;
    }
    for (Timepoint point : outstanding) {
      if (point.tick >= tick && point.tick < known && point.waiters != null) {
        point.waiters.forEach(waiter -> blows.add(new Propagation(waiter.fate(), waiter.tick())));
      }
    }
  }

  /** The stream's wait at this tick shares the outcome of a point. */
  void dependOn(Timepoint point, long tick) {
    // An idle stream never prunes its last point, and an event of it may be waited for without end.
    boolean over = point.isDone();
    synchronized (LOCK) {
      DeviceException cause = point.failure();
      if (cause != null) {
        propagate(tick, cause, point.isAborted());
      }
      if (!over && point.waiters != null) {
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
