package dev.weir.runtime.stream;

import dev.weir.runtime.timeline.HostWait;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.trace.StreamKind;
import org.jspecify.annotations.Nullable;

/**
 * The unfinished work of an owner's streams that were destroyed without being drained. Guarded by
 * the device's lock.
 *
 * <p>A trace cannot synchronize with a destroyed stream. So one synthetic stream waits for each of
 * them just before it is destroyed, and later syncs name that stream.
 */
final class OrphanedWork {
  private final HostWaiter waiter;
  private final PendingWork work = new PendingWork();
  private @Nullable String syntheticStream;

  OrphanedWork(HostWaiter waiter) {
    this.waiter = waiter;
  }

  /** Call this just before the stream is destroyed in the trace. */
  void adopt(String stream, PendingWork unfinished, TraceEmitter trace) {
    work.addAll(unfinished);
    if (!trace.isOn()) {
      return;
    }
    if (syntheticStream == null) {
      syntheticStream = trace.newSyntheticId();
      trace.streamCreate(syntheticStream, StreamKind.INDEPENDENT, null);
    }
    waiter.beforeStreamChange(syntheticStream, false);
    String event = trace.recordSyntheticEvent(stream);
    trace.eventWait(event, syntheticStream);
    trace.eventDestroy(event);
  }

  void addTo(HostWait wait) {
    wait.addIgnoringFailure(syntheticStream, work);
  }

  /** Waits for the work. Call this when the owner has no stream left that could add to it. */
  void drain(TraceEmitter trace) {
    try {
      waiter.drain(work);
    } finally {
      if (syntheticStream != null) {
        waiter.beforeStreamChange(syntheticStream, false);
        trace.streamSync(syntheticStream);
        trace.streamDestroy(syntheticStream);
        syntheticStream = null;
      }
    }
  }
}
