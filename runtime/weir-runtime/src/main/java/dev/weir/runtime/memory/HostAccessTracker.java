package dev.weir.runtime.memory;

import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.runtime.tracing.TracedAccess;
import dev.weir.runtime.tracing.TracedCompletion;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Traces the host's accesses to one host buffer, and keeps the memory from being reused while an
 * access is in progress. Guarded by the device's lock.
 */
public final class HostAccessTracker {
  private final BackingStore store;
  private final DeviceTracer tracer;

  /** The last use on each stream that the trace may not show complete. */
  private @Nullable Map<TracedCompletion, Long> lastUses;

  private long commands;
  private int accessesInProgress;
  private boolean closed;

  HostAccessTracker(BackingStore store, DeviceTracer tracer) {
    this.store = store;
    this.tracer = tracer;
  }

  /** Traces an access, after the syncs that the callback rule implies for it. */
  public void trace(TracedAccess access, TraceEmitter trace) {
    if (lastUses != null) {
      trace.emitCallbackSyncsFor(lastUses);
    }
    trace.hostAccess(access);
  }

  /** Starts an access, and returns the token for {@link #end}. */
  public long begin() {
    accessesInProgress++;
    return commands;
  }

  /**
   * Ends an access. If another thread enqueued a command on the buffer in the meantime, the two
   * overlap, so the access is traced again.
   */
  public void end(long token, TracedAccess access, TraceEmitter trace) {
    if (commands != token && !closed) {
      trace.hostAccess(access);
    }
    if (--accessesInProgress == 0 && closed) {
      store.release();
    }
  }

  void commandEnqueued(StreamTimeline stream) {
    commands++;
    if (!tracer.isActive()) {
      return;
    }
    if (lastUses == null) {
      lastUses = new HashMap<>();
    }
    if (lastUses.put(stream.traced(), stream.lastTick()) == null) {
      lastUses.entrySet().removeIf(use -> use.getKey().isComplete(use.getValue()));
    }
  }

  /** The buffer is closed. Releases its memory now, or when the last access ends. */
  void releaseWhenIdle() {
    closed = true;
    if (accessesInProgress == 0) {
      store.release();
    }
  }
}
