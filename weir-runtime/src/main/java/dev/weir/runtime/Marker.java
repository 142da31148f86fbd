package dev.weir.runtime;

import dev.weir.runtime.spi.Fence;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The state behind an {@link Event}, kept apart so that a cleaner can close it. It changes under
 * both its device's gate and its own monitor, so a stream of another device can read it under the
 * latter.
 */
final class Marker {
  final Core core;

  private final String id;

  /** Wrapped: what it stands for is not in the trace, so neither are waits for it. */
  private final boolean foreign;

  private @Nullable SharedFence recorded;
  private boolean closed;

  Marker(Core core, String id, @Nullable Fence foreignFence) {
    this.core = core;
    this.id = id;
    foreign = foreignFence != null;
    recorded = foreignFence == null ? null : new SharedFence(foreignFence);
  }

  String id() {
    return id;
  }

  void record(Lane lane, @Nullable Origin origin) {
    requireOpen();
    if (foreign) {
      throw new IllegalArgumentException(
          "event " + id + " is wrapped, so only its maker can record it");
    }
    core.waits.beforeChange(this);
    lane.prepare();
    replace(
        new SharedFence(lane.queue.mark()),
        origin == null ? null : new TraceEvent.EventRecord(id, lane.id, origin));
  }

  /** Called under the gate of the stream's device, which need not be this event's. */
  synchronized void holdBack(Lane lane, @Nullable Origin origin) {
    requireOpen();
    lane.prepare();
    if (recorded != null) {
      lane.queue.await(recorded.fence);
    }
    if (origin != null && !foreign) {
      core.recorder.emit(new TraceEvent.EventWait(id, lane.id, origin));
    }
  }

  boolean query(@Nullable Origin origin) {
    requireOpen();
    SharedFence now = recorded;
    if (now == null || !now.fence.isDone()) {
      return now == null;
    }
    if (origin != null && !foreign) {
      core.recorder.emit(new TraceEvent.EventSync(id, origin));
    }
    core.rethrow(now.fence.failure());
    return true;
  }

  void synchronize(@Nullable Origin origin) {
    requireOpen();
    if (recorded != null) {
      var sync = origin == null || foreign ? null : new TraceEvent.EventSync(id, origin);
      DeviceException failure = core.waits.await(List.of(recorded.retain()), sync, List.of(), this);
      core.allocations.sweep();
      core.rethrow(failure);
    }
  }

  long nanosSince(Marker start, @Nullable Origin origin) {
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
        && recorded.fence.nativeHandle().address() == handle.address();
  }

  void close(@Nullable Origin origin) {
    if (!closed) {
      core.waits.beforeChange(this);
      core.markers.remove(this);
      synchronized (this) {
        closed = true;
        replace(null, origin == null || foreign ? null : new TraceEvent.EventDestroy(id, origin));
      }
    }
  }

  private synchronized void replace(@Nullable SharedFence next, @Nullable TraceEvent event) {
    SharedFence old = recorded;
    recorded = next;
    if (event != null) {
      core.recorder.emit(event);
    }
    if (old != null) {
      old.release();
    }
  }

  private Fence requireRecorded() {
    requireOpen();
    if (recorded == null) {
      throw new IllegalStateException("event " + id + " was never recorded");
    }
    return recorded.fence;
  }

  private void requireOpen() {
    core.gate.requireOpen();
    if (closed) {
      throw new IllegalStateException("event " + id + " is closed");
    }
  }
}
