package dev.weir.runtime.stream;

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
public final class Fate {
  private static final long NEVER = Long.MAX_VALUE;

  /** Waits cross devices, so no device's gate would do. Nothing slow happens under it. */
  private static final Object LOCK = new Object();

  private record Blow(Fate fate, long tick) {}

  /** Changed under both the lock and the device's gate, and so readable under either. */
  final Deque<Point> outstanding = new ArrayDeque<>(4);

  // Written under the lock, and the failure first.
  private volatile @Nullable DeviceException failure;
  private volatile long failedFrom = NEVER;
  private volatile long doomedFrom = NEVER;

  /**
   * Its own stream was aborted. A replay's commands share one early tick, and are dropped by this.
   */
  volatile boolean aborted;

  /** The failure that has stuck by this tick. */
  public @Nullable DeviceException failureAt(long tick) {
    return tick >= failedFrom ? failure : null;
  }

  /** Whether its own stream was aborted. */
  public boolean isAborted() {
    return aborted;
  }

  /** Whether a command at this tick is not to run. */
  public boolean skips(long tick) {
    return aborted || tick >= failedFrom;
  }

  /** Whether aborted work lies at or before this tick. */
  public boolean isDoomedAt(long tick) {
    return tick >= doomedFrom;
  }

  /** A command at this tick, or later but before the next mark or wait, has failed. */
  public void fail(long tick, DeviceException cause) {
    strike(tick, cause, false);
  }

  void strike(long tick, DeviceException cause, boolean dooms) {
    synchronized (LOCK) {
      Queue<Blow> blows = new ArrayDeque<>();
      for (var blow = new Blow(this, tick); blow != null; blow = blows.poll()) {
        blow.fate.take(blow.tick, cause, dooms, blows);
      }
    }
  }

  private void take(long tick, DeviceException cause, boolean dooms, Queue<Blow> blows) {
    long known = dooms ? doomedFrom : failedFrom;
    if (tick >= known) {
      return;
    }
    if (tick < failedFrom) {
      failure = cause;
      failedFrom = tick;
    }
    if (dooms) {
      doomedFrom = tick;
    }
    for (Point point : outstanding) {
      if (point.tick >= tick && point.tick < known && point.waiters != null) {
        point.waiters.forEach(waiter -> blows.add(new Blow(waiter.fate(), waiter.tick())));
      }
    }
  }

  /** The stream's wait at this tick shares the outcome of a point. */
  void dependOn(Point point, long tick) {
    // An idle stream never prunes its last point, and an event of it may be waited for without end.
    boolean over = point.isDone();
    synchronized (LOCK) {
      DeviceException cause = point.failure();
      if (cause != null) {
        strike(tick, cause, point.isDoomed());
      }
      if (!over && point.waiters != null) {
        point.waiters.add(new Point.Waiter(this, tick));
      }
    }
  }

  void add(Point point) {
    synchronized (LOCK) {
      outstanding.add(point);
    }
  }

  Point removeOldest() {
    synchronized (LOCK) {
      Point point = outstanding.remove();
      point.waiters = null;
      return point;
    }
  }
}
