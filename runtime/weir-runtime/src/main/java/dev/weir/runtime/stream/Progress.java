package dev.weir.runtime.stream;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.trace.StreamKind;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One logical stream's share of a physical one: how much it has been given, and how much of that is
 * done. Each command and each wait is a <em>tick</em>. Guarded by the device's gate.
 *
 * <p>Fences are made only on demand: when someone asks about a tick, or when another leaseholder
 * takes its turn. So the physical stream's last giver is the only one with unfenced ticks.
 */
public final class Progress {
  final Physical physical;
  final Fate fate = new Fate();

  private final TracedProgress traced = new TracedProgress();
  private long given;
  private long fenced;
  private long reached;
  private long stretch = 1;
  private boolean ended;

  /** For each stream that the program made this one wait for, the latest tick waited for. */
  private @Nullable Map<Progress, Long> followed;

  private int tidyFollowedAt = 16;

  Progress(Physical physical) {
    this.physical = physical;
  }

  /** Its failures. */
  public Fate fate() {
    return fate;
  }

  /** How much of it the trace shows complete. */
  public TracedProgress traced() {
    return traced;
  }

  /** The driver's stream, for questions about it; commands go through {@link #give}. */
  public CommandQueue queue() {
    return physical.queue;
  }

  /** Whether each of its commands follows the one before. */
  public boolean isInOrder() {
    return physical.key.kind() != StreamKind.UNORDERED;
  }

  /** Whether its stream is destroyed, and all its work done. */
  public boolean isEnded() {
    return ended;
  }

  /** Its latest tick. */
  public long given() {
    return given;
  }

  /**
   * The first tick since its last fence or wait. The commands from there on fail or are skipped as
   * one, so they can share an observer.
   */
  public long stretch() {
    return stretch;
  }

  /** Counts one command, which the caller must give to the queue that is returned. */
  public CommandQueue give() {
    Progress before = physical.lastGiver;
    if (before != this) {
      if (before != null && before.given > before.fenced) {
        before.fence();
      }
      physical.lastGiver = this;
    }
    given++;
    return physical.queue;
  }

  /**
   * With so many ticks pending, the point to wait for and release. It fences each quarter of that
   * many, so the device still has the others to do when the wait ends.
   */
  public @Nullable Point obstacle(int depth) {
    if (given - fenced >= depth / 4) {
      fence();
    }
    return given - reached < depth ? null : pointPast(reached + 1);
  }

  /** A new point after all that it has been given, for the caller to release. */
  public Point mark() {
    return fence().retain();
  }

  /** Holds later commands back until a point, and shares its outcome. */
  public void await(Point point) {
    holdBack(point);
    fate.dependOn(point, given);
  }

  /** The same for a wait that the trace shows, which the memory pool may therefore count on. */
  public void follow(Point point) {
    await(point);
    if (point.progress == null || point.progress == this) {
      return;
    }
    if (followed == null) {
      followed = new HashMap<>();
    }
    followed.merge(point.progress, point.tick, Math::max);
    if (followed.size() > tidyFollowedAt) {
      followed.keySet().removeIf(other -> other.ended);
      tidyFollowedAt = Math.max(tidyFollowedAt, 2 * followed.size());
    }
  }

  /** Holds later commands back until a point, whatever its outcome. */
  public void holdBack(Point point) {
    CommandQueue queue = give();
    if (point.fence != null) {
      queue.await(point.fence);
    }
    stretch = given + 1;
  }

  /** The same until another stream is past a tick. */
  public void holdBack(Progress other, long tick) {
    Point point = other.pointPast(tick);
    try {
      holdBack(point);
    } finally {
      point.release();
    }
  }

  /** The latest tick of another stream that this one has directly waited for, or zero. */
  public long followedTo(Progress other) {
    return followed == null ? 0 : followed.getOrDefault(other, 0L);
  }

  /** Whether a tick is known to be done, without asking the driver. */
  public boolean isKnownPast(long tick) {
    return tick <= reached;
  }

  /** Asks the driver how far it is, and sees to it that a later answer can be further. */
  public long poll() {
    prune();
    if (reached < given && fenced < given) {
      if (physical.queue.isIdle()) {
        confirm(given);
      } else {
        fence();
      }
    }
    return reached;
  }

  /** Whether all is done, and on a stream of its own, what native code gave it too. */
  public boolean isIdle() {
    if (!ownsTail()) {
      return poll() >= given;
    }
    if (!physical.queue.isIdle()) {
      // A co-holder's marks may lie behind its last command.
      return physical.leases.size() > 1 && poll() >= given;
    }
    confirm(given);
    return true;
  }

  /** Whether a command given now would queue behind no other leaseholder's work. */
  public boolean isUncontended() {
    return physical.lastGiver == this || physical.queue.isIdle();
  }

  /** A point to wait on for all its work and little else. */
  public Point tail() {
    return ownsTail() ? mark() : pointPast(given);
  }

  /** The earliest point that covers a tick, for the caller to release. */
  public Point pointPast(long tick) {
    if (tick <= reached) {
      return new Point(this, tick, null);
    }
    if (tick > fenced) {
      return mark();
    }
    for (Point point : fate.outstanding) {
      if (point.tick >= tick) {
        return point.retain();
      }
    }
    throw new AssertionError("tick " + tick + " is fenced, and has no point");
  }

  /** Fails all that is not known to be done, at once, for those who wait on it too. */
  public void abort(DeviceException cause) {
    try {
      poll();
    } finally {
      fate.strike(reached + 1, cause, true);
      fate.aborted = true;
    }
  }

  /** Gives up on a stream whose driver can no longer say how far it is. */
  public void abandon() {
    physical.broken = true;
    confirm(given);
  }

  void confirm(long tick) {
    if (tick > reached) {
      reached = tick;
      fenced = Math.max(fenced, tick);
      stretch = Math.max(stretch, tick + 1);
    }
  }

  /** Lets go of its fences, once all its work is done. */
  void end(FailureCollector failures) {
    ended = true;
    followed = null;
    while (!fate.outstanding.isEmpty()) {
      failures.attempt(fate.removeOldest()::release);
    }
  }

  private boolean ownsTail() {
    return !ended && (physical.lastGiver == this || physical.leases.size() == 1);
  }

  private Point fence() {
    prune();
    var point = new Point(this, given, physical.queue.mark());
    fate.add(point);
    fenced = given;
    stretch = given + 1;
    return point;
  }

  private void prune() {
    while (!fate.outstanding.isEmpty() && fate.outstanding.element().isDone()) {
      Point done = fate.removeOldest();
      confirm(done.tick);
      done.release();
    }
  }
}
