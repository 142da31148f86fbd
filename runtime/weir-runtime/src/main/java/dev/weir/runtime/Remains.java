package dev.weir.runtime;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.trace.Origin;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import org.jspecify.annotations.Nullable;

/**
 * The work of an owner's streams that were destroyed without being drained. A trace cannot
 * synchronise with a destroyed stream, so a private one waits for each, and stands for them all.
 * Guarded by the gate.
 */
final class Remains {
  private final Core core;
  private final PendingWork work = new PendingWork();
  private @Nullable String heir;

  Remains(Core core) {
    this.core = core;
  }

  /** Call just before the stream is destroyed in the trace. */
  void adopt(Lane lane, PendingWork left, @Nullable Origin origin) {
    work.addAll(left);
    if (origin == null) {
      return;
    }
    Recorder recorder = core.recorder;
    if (heir == null) {
      heir = recorder.names.anonymous();
      recorder.emit(
          new TraceEvent.StreamCreate(heir, recorder.device, StreamKind.INDEPENDENT, null, origin));
    }
    core.waits.beforeChange(heir, false);
    String event = recorder.names.anonymous();
    recorder.emit(new TraceEvent.EventRecord(event, lane.id, origin));
    recorder.emit(new TraceEvent.EventWait(event, heir, origin));
    recorder.emit(new TraceEvent.EventDestroy(event, origin));
  }

  void addTo(HostWaits.Wait wait) {
    wait.addQuietly(heir, work);
  }

  /** Waits for the work, once no stream is left to add to it. */
  void close(@Nullable Origin origin) {
    var failures = new FailureCollector();
    failures.attempt(() -> core.waits.settle(work));
    if (heir != null && origin != null) {
      core.waits.beforeChange(heir, false);
      core.recorder.emit(new TraceEvent.StreamSync(heir, origin));
      core.recorder.emit(new TraceEvent.StreamDestroy(heir, origin));
    }
    heir = null;
    failures.attempt(core.leases::releaseFinishedOrphans);
    failures.throwIfAny();
  }
}
