package dev.weir.runtime.timeline;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.runtime.tracing.TracedCompletion;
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
public final class StreamTimeline {
  final PooledQueue pooledQueue;
  final StickyFailure failure = new StickyFailure();

  private final TracedCompletion traced = new TracedCompletion();
  private long lastTick;
  private long fencedTick;
  private long completedTick;
  private long batchStart = 1;
  private boolean ended;

  /** For each stream that the program made this one wait for, the latest tick waited for. */
  private @Nullable Map<StreamTimeline, Long> waitedFor;

  private int pruneWaitsAt = 16;

  StreamTimeline(PooledQueue physical) {
    this.pooledQueue = physical;
  }

  /** Its failures. */
  public StickyFailure failure() {
    return failure;
  }

  /** How much of it the trace shows complete. */
  public TracedCompletion traced() {
    return traced;
  }

  /** The driver's stream, for questions about it; commands go through {@link #nextCommand}. */
  public CommandQueue queue() {
    return pooledQueue.queue;
  }

  /** Whether each of its commands follows the one before. */
  public boolean isInOrder() {
    return pooledQueue.key.kind() != StreamKind.UNORDERED;
  }

  /** Whether its stream is destroyed, and all its work done. */
  public boolean isEnded() {
    return ended;
  }

  /** Its latest tick. */
  public long lastTick() {
    return lastTick;
  }

  /**
   * The first tick since its last fence or wait. The commands from there on fail or are skipped as
   * one, so they can share an observer.
   */
  public long batchStart() {
    return batchStart;
  }

  /** Counts one command, which the caller must give to the queue that is returned. */
  public CommandQueue nextCommand() {
    StreamTimeline before = pooledQueue.lastSubmitter;
    if (before != this) {
      if (before != null && before.lastTick > before.fencedTick) {
        before.fence();
      }
      pooledQueue.lastSubmitter = this;
    }
    lastTick++;
    return pooledQueue.queue;
  }

  /**
   * With so many ticks pending, the point to wait for and release. It fences each quarter of that
   * many, so the device still has the others to do when the wait ends.
   */
  public @Nullable Timepoint backpressurePoint(int depth) {
    if (lastTick - fencedTick >= depth / 4) {
      fence();
    }
    return lastTick - completedTick < depth ? null : timepointFor(completedTick + 1);
  }

  /** A new point after all that it has been given, for the caller to release. */
  public Timepoint mark() {
    return fence().retain();
  }

  /** Holds later commands back until a point, and shares its outcome. */
  public void waitSharingFailure(Timepoint point) {
    orderAfter(point);
    failure.dependOn(point, lastTick);
  }

  /** The same for a wait that the trace shows, which the memory pool may therefore count on. */
  public void waitForEvent(Timepoint point, TraceEmitter trace) {
    waitSharingFailure(point);
    if (point.timeline == null) {
      return;
    }
    trace.noteWait(traced, lastTick, point.timeline.traced, point.tick);
    if (point.timeline == this) {
      return;
    }
    if (waitedFor == null) {
      waitedFor = new HashMap<>();
    }
    waitedFor.merge(point.timeline, point.tick, Math::max);
    if (waitedFor.size() > pruneWaitsAt) {
      waitedFor.keySet().removeIf(other -> other.ended);
      pruneWaitsAt = Math.max(pruneWaitsAt, 2 * waitedFor.size());
    }
  }

  /** Holds later commands back until a point, whatever its outcome. */
  public void orderAfter(Timepoint point) {
    CommandQueue queue = nextCommand();
    if (point.fence != null) {
      queue.await(point.fence);
    }
    batchStart = lastTick + 1;
  }

  /** The same until another stream is past a tick. */
  public void orderAfter(StreamTimeline other, long tick) {
    Timepoint point = other.timepointFor(tick);
    try {
      orderAfter(point);
    } finally {
      point.release();
    }
  }

  /** The latest tick of another stream that this one has directly waited for, or zero. */
  public long tickWaitedFor(StreamTimeline other) {
    return waitedFor == null ? 0 : waitedFor.getOrDefault(other, 0L);
  }

  /** Whether a tick is known to be done, without asking the driver. */
  public boolean isKnownComplete(long tick) {
    return tick <= completedTick;
  }

  /** Asks the driver how far it is, and sees to it that a later answer can be further. */
  public long poll() {
    retireCompleted();
    if (completedTick < lastTick && fencedTick < lastTick) {
      if (pooledQueue.queue.isIdle()) {
        markComplete(lastTick);
      } else {
        fence();
      }
    }
    return completedTick;
  }

  /** Whether all is done, and on a stream of its own, what native code gave it too. */
  public boolean isIdle() {
    if (!ownsTail()) {
      return poll() >= lastTick;
    }
    if (!pooledQueue.queue.isIdle()) {
      // A co-holder's marks may lie behind its last command.
      return pooledQueue.leases.size() > 1 && poll() >= lastTick;
    }
    markComplete(lastTick);
    return true;
  }

  /** Whether a command given now would queue behind no other leaseholder's work. */
  public boolean isUncontended() {
    return pooledQueue.lastSubmitter == this || pooledQueue.queue.isIdle();
  }

  /** A point to wait on for all its work and little else. */
  public Timepoint tail() {
    return ownsTail() ? mark() : timepointFor(lastTick);
  }

  /** The earliest point that covers a tick, for the caller to release. */
  public Timepoint timepointFor(long tick) {
    if (tick <= completedTick) {
      return new Timepoint(this, tick, null);
    }
    if (tick > fencedTick) {
      return mark();
    }
    for (Timepoint point : failure.outstanding) {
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
      failure.propagate(completedTick + 1, cause, true);
      failure.streamAborted = true;
    }
  }

  /** Gives up on a stream whose driver can no longer say how far it is. */
  public void abandon() {
    pooledQueue.broken = true;
    markComplete(lastTick);
  }

  void markComplete(long tick) {
    if (tick > completedTick) {
      completedTick = tick;
      fencedTick = Math.max(fencedTick, tick);
      batchStart = Math.max(batchStart, tick + 1);
    }
  }

  /** Lets go of its fences, once all its work is done. */
  void end(FailureCollector failures) {
    ended = true;
    waitedFor = null;
    while (!failure.outstanding.isEmpty()) {
      failures.attempt(failure.removeOldest()::release);
    }
  }

  private boolean ownsTail() {
    return !ended && (pooledQueue.lastSubmitter == this || pooledQueue.leases.size() == 1);
  }

  private Timepoint fence() {
    retireCompleted();
    var point = new Timepoint(this, lastTick, pooledQueue.queue.mark());
    failure.add(point);
    fencedTick = lastTick;
    batchStart = lastTick + 1;
    return point;
  }

  private void retireCompleted() {
    while (!failure.outstanding.isEmpty() && failure.outstanding.element().isDone()) {
      Timepoint done = failure.removeOldest();
      markComplete(done.tick);
      done.release();
    }
  }
}
