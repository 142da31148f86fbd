package dev.weir.runtime.timeline;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.driver.FenceRelay;
import dev.weir.runtime.spi.CommandQueue;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.runtime.tracing.TracedCompletion;
import dev.weir.trace.StreamKind;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Counts the work that one logical stream has enqueued on its queue, and how much of that is
 * complete. Each command and each wait is one <em>tick</em>. Guarded by the device's lock.
 *
 * <p>Fences are created only on demand: when someone asks about a tick, or when another stream that
 * shares the queue enqueues work. So only the queue's last submitter has ticks with no fence after
 * them.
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

  StreamTimeline(PooledQueue pooledQueue) {
    this.pooledQueue = pooledQueue;
  }

  public StickyFailure failure() {
    return failure;
  }

  /** How much of its work the trace shows to be complete. */
  public TracedCompletion traced() {
    return traced;
  }

  /** The driver's queue, for queries. To enqueue on it, use {@link #nextCommand}. */
  public CommandQueue queue() {
    return pooledQueue.queue;
  }

  /** Whether each of its commands happens after the previous one. */
  public boolean isInOrder() {
    return pooledQueue.key.kind() != StreamKind.UNORDERED;
  }

  /** Whether its stream is destroyed, and all its work done. */
  public boolean isEnded() {
    return ended;
  }

  public long lastTick() {
    return lastTick;
  }

  /**
   * The first tick since its last fence or wait. The commands from there on form a batch. A batch
   * fails or is skipped as a whole, so its commands can share an observer.
   */
  public long batchStart() {
    return batchStart;
  }

  /** Counts one command, which the caller must enqueue on the queue that is returned. */
  public CommandQueue nextCommand() {
    StreamTimeline previous = pooledQueue.lastSubmitter;
    if (previous != this) {
      if (previous != null && previous.lastTick > previous.fencedTick) {
        previous.fence();
      }
      pooledQueue.lastSubmitter = this;
    }
    lastTick++;
    return pooledQueue.queue;
  }

  /**
   * If {@code depth} ticks are pending, the timepoint that the caller must wait for and release. A
   * fence is placed after every quarter of that many, so the device still has work when the wait
   * ends.
   */
  public @Nullable Timepoint backpressurePoint(int depth) {
    if (lastTick - fencedTick >= depth / 4) {
      fence();
    }
    return lastTick - completedTick < depth ? null : timepointFor(completedTick + 1);
  }

  /** A new timepoint after all its work, which the caller must release. */
  public Timepoint mark() {
    return fence().retain();
  }

  /** Makes later commands wait for a timepoint, and fail if the work before that fails. */
  public void waitSharingFailure(Timepoint point) {
    orderAfter(point);
    failure.dependOn(point, lastTick);
  }

  /**
   * Like {@link #waitSharingFailure}, for a wait that the program asked for. The trace shows such a
   * wait, so the memory pool may rely on it.
   */
  public void waitForEvent(Timepoint point, boolean sameDriver, TraceEmitter trace) {
    orderAfter(point, sameDriver);
    failure.dependOn(point, lastTick);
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

  /** Makes later commands wait for a timepoint, whether or not the work before that fails. */
  public void orderAfter(Timepoint point) {
    CommandQueue queue = nextCommand();
    if (point.fence != null) {
      queue.await(point.fence);
    }
    batchStart = lastTick + 1;
  }

  /**
   * Like {@link #orderAfter(Timepoint)}, for a marked timepoint of any device. A driver cannot wait
   * for another driver's fence, so a callback does.
   */
  public void orderAfter(Timepoint point, boolean sameDriver) {
    if (sameDriver) {
      orderAfter(point);
      return;
    }
    CommandQueue queue = nextCommand();
    FenceRelay.enqueue(queue, isInOrder(), point.fence(), point.share(), failure.from(lastTick));
    batchStart = lastTick + 1;
  }

  /** Makes later commands wait for a tick of another stream, whether or not that work fails. */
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

  /** Whether a tick is known to be complete, without asking the driver. */
  public boolean isKnownComplete(long tick) {
    return tick <= completedTick;
  }

  /**
   * Asks the driver for the last complete tick. It fences any remaining work, so that a later poll
   * can see progress.
   */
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

  /**
   * Whether all its work is complete. On a queue of its own, that includes what native code
   * enqueued.
   */
  public boolean isIdle() {
    if (!ownsTail()) {
      return poll() >= lastTick;
    }
    if (!pooledQueue.queue.isIdle()) {
      // The queue may be busy only with another stream's fences.
      return pooledQueue.leases.size() > 1 && poll() >= lastTick;
    }
    markComplete(lastTick);
    return true;
  }

  /** Whether a command enqueued now would not have to wait behind another stream's work. */
  public boolean isUncontended() {
    return pooledQueue.lastSubmitter == this || pooledQueue.queue.isIdle();
  }

  /** A timepoint that covers all its work and little else, which the caller must release. */
  public Timepoint tail() {
    return ownsTail() ? mark() : timepointFor(lastTick);
  }

  /**
   * If timed waits have left {@code limit} fences pending, the oldest of them, which the caller
   * must release.
   */
  @Nullable Timepoint oldestTimedOut(int limit) {
    retireCompleted();
    List<Timepoint> left = failure.outstanding.stream().filter(point -> point.timedOut).toList();
    return left.size() < limit ? null : left.getFirst().retain();
  }

  /** The earliest timepoint that covers a tick, which the caller must release. */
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

  /**
   * Fails all work that is not known to be complete, including that of the streams that wait for
   * it.
   */
  public void abort(DeviceException cause) {
    try {
      poll();
    } finally {
      failure.propagate(completedTick + 1, cause, true);
      failure.streamAborted = true;
    }
  }

  /**
   * Treats all its work as complete, when the driver can no longer tell. The queue is not used
   * again.
   */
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

  /** Releases its fences. Call this when all its work is done. */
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
