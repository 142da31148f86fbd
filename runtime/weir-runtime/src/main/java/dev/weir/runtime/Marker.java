package dev.weir.runtime;

import dev.weir.runtime.guard.ReachabilityWatch;
import dev.weir.runtime.spi.Fence;
import dev.weir.runtime.timeline.Timepoint;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The state behind an {@link Event}, kept apart so that it can be closed when that is collected. It
 * changes under both its device's gate and its own monitor, so a stream of another device can read
 * it under the latter.
 */
final class Marker {
  final Core core;

  private final Holdings owner;
  private final String id;

  /** Wrapped: what it stands for is not in the trace, so neither are waits for it. */
  private final boolean foreign;

  private @Nullable Timepoint recorded;

  /** A later recording in a capture, which hides that one unless the capture fails. */
  private Capture.@Nullable Mark captured;

  private boolean closed;

  @SuppressWarnings("UnusedVariable") // Held only so that it stays reachable.
  private @Nullable ReachabilityWatch watch;

  Marker(Holdings owner, String id, @Nullable Fence foreignFence) {
    this.owner = owner;
    this.id = id;
    core = owner.core;
    foreign = foreignFence != null;
    recorded = foreignFence == null ? null : Timepoint.foreign(foreignFence);
  }

  String id() {
    return id;
  }

  void closeWhenCollected(Event handle) {
    watch =
        new ReachabilityWatch(handle) {
          @Override
          protected void collected() {
            core.gate.run(() -> close(core.recorder.isActive() ? Recorder.now(List.of()) : null));
          }
        };
  }

  void record(Lane lane, @Nullable Origin origin) {
    requireOpen();
    if (foreign) {
      throw new IllegalArgumentException(this + " is wrapped, so only its maker can record it");
    }
    Capture capture = lane.capturing();
    if (capture != null) {
      synchronized (this) {
        captured = capture.mark(lane);
      }
      return;
    }
    core.waits.beforeChangeOfEvent(id);
    lane.prepare();
    replace(
        lane.progress.mark(),
        origin == null ? null : new TraceEvent.EventRecord(id, lane.id, origin));
  }

  /** Called under the gate of the stream's device, which need not be this event's. */
  synchronized void holdBack(Lane lane, @Nullable Origin origin) {
    requireOpen();
    Capture capture = lane.core.capture();
    if (capture != null) {
      capture.await(lane, captured, this);
      return;
    }
    var _ = lane.capturing();
    requireNotCaptured();
    lane.prepare();
    if (recorded != null) {
      lane.progress.waitForEvent(recorded);
    }
    if (origin != null && !foreign) {
      core.recorder.emit(new TraceEvent.EventWait(id, lane.id, origin));
      if (recorded != null) {
        lane.progress.traced().addWait(lane.progress.lastTick(), recorded);
      }
    }
  }

  boolean query(@Nullable Origin origin) {
    requireAskable("query");
    Timepoint now = recorded;
    if (now == null) {
      return true;
    }
    if (!now.isDone()) {
      core.rethrow(now.isAborted() ? now.failure() : null);
      return false;
    }
    now.markComplete();
    if (origin != null && !foreign) {
      core.recorder.emit(new TraceEvent.EventSync(id, origin));
      now.confirmTraced();
    }
    core.rethrow(now.failure());
    return true;
  }

  void synchronize(@Nullable Origin origin) {
    requireAskable("synchronize");
    Timepoint now = recorded;
    if (now != null) {
      try (HostWaits.Wait wait = core.waits.begin(origin)) {
        wait.addEvent(foreign ? null : id, now.retain());
        core.rethrow(wait.finish(Timepoint::isAborted));
      }
    }
  }

  long nanosSince(Marker start, @Nullable Origin origin) {
    requireAskable("time");
    // Either may be recorded again while this waits for the other.
    while (!start.requireRecorded().isDone() || !requireRecorded().isDone()) {
      start.synchronize(origin);
      synchronize(origin);
    }
    start.query(origin);
    query(origin);
    return requireRecorded().nanosSince(start.requireRecorded());
  }

  synchronized MemorySegment nativeHandle() {
    return requireRecorded().nativeHandle();
  }

  boolean hasHandle(MemorySegment handle) {
    return !foreign
        && recorded != null
        && recorded.fence().nativeHandle().address() == handle.address();
  }

  void close(@Nullable Origin origin) {
    if (!closed) {
      core.waits.beforeChangeOfEvent(id);
      owner.markers.remove(this);
      synchronized (this) {
        closed = true;
        watch = null;
        replace(null, origin == null || foreign ? null : new TraceEvent.EventDestroy(id, origin));
      }
    }
  }

  @Override
  public String toString() {
    return "event " + id;
  }

  private synchronized void replace(@Nullable Timepoint next, @Nullable TraceEvent event) {
    Timepoint old = recorded;
    recorded = next;
    captured = null;
    if (event != null) {
      core.recorder.emit(event);
    }
    if (old != null) {
      old.release();
    }
  }

  private Fence requireRecorded() {
    requireOpen();
    requireNotCaptured();
    if (recorded == null) {
      throw new IllegalStateException(this + " was never recorded");
    }
    return recorded.fence();
  }

  private void requireAskable(String verb) {
    requireOpen();
    core.requireNoCapture(verb, this);
    requireNotCaptured();
  }

  private void requireNotCaptured() {
    if (captured != null && !captured.capture().hasFailed()) {
      throw new IllegalStateException(
          "%s was last recorded in the capture of graph %s, and means nothing outside it; record one after the replay"
              .formatted(this, captured.capture().graph));
    }
  }

  private void requireOpen() {
    core.gate.requireOpen();
    if (closed) {
      throw new IllegalStateException(
          this + (owner.closer == null ? " is closed" : " was closed with " + owner));
    }
  }
}
