package dev.weir.runtime;

import dev.weir.trace.Origin;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Makes the host wait, and traces exactly what it waited for. Guarded by the gate.
 *
 * <p>A sync is written when it returns. If another thread gives the stream more in the meantime, a
 * plain {@code stream_sync} would claim that work too, and hide its races. So before such a change
 * the wait is <em>pinned</em>: what it covers is recorded in a private event, and that is what it
 * synchronises on return.
 */
final class HostWaits {
  private final class Wait {
    final Origin origin;
    final TraceEvent.Sync plain;
    final List<Lane> lanes;
    final @Nullable Marker marker;
    @Nullable List<TraceEvent> pinned;

    Wait(TraceEvent.Sync plain, List<Lane> lanes, @Nullable Marker marker) {
      this.origin = plain.origin();
      this.plain = plain;
      this.lanes = lanes;
      this.marker = marker;
    }

    void pin() {
      var onReturn = new ArrayList<TraceEvent>();
      for (Lane lane : lanes) {
        String event = recorder.names.anonymous();
        recorder.emit(new TraceEvent.EventRecord(event, lane.id, origin));
        onReturn.add(new TraceEvent.EventSync(event, origin));
        onReturn.add(new TraceEvent.EventDestroy(event, origin));
      }
      if (marker != null) {
        // A trace cannot copy an event, but a private stream can wait for it and be recorded.
        String stream = recorder.names.anonymous();
        String copy = recorder.names.anonymous();
        recorder.emit(
            new TraceEvent.StreamCreate(
                stream, recorder.device, StreamKind.INDEPENDENT, null, origin));
        recorder.emit(new TraceEvent.EventWait(marker.id(), stream, origin));
        recorder.emit(new TraceEvent.EventRecord(copy, stream, origin));
        recorder.emit(new TraceEvent.StreamDestroy(stream, origin));
        onReturn.add(new TraceEvent.EventSync(copy, origin));
        onReturn.add(new TraceEvent.EventDestroy(copy, origin));
      }
      pinned = onReturn;
    }
  }

  private final Recorder recorder;
  private final Gate gate;
  private final List<Wait> unpinned = new ArrayList<>();

  HostWaits(Recorder recorder, Gate gate) {
    this.recorder = recorder;
    this.gate = gate;
  }

  /**
   * Waits for fences that stand for some streams or for an event, releases them, and gives the
   * first failure among them.
   *
   * @param plain how to trace it if nothing changes meanwhile; null if nobody listens
   */
  @Nullable DeviceException await(
      List<SharedFence> fences,
      TraceEvent.@Nullable Sync plain,
      List<Lane> lanes,
      @Nullable Marker marker) {
    Wait wait = plain == null ? null : new Wait(plain, lanes, marker);
    if (wait != null) {
      unpinned.add(wait);
    }
    try {
      gate.awaitOutside(fences);
      if (wait != null) {
        (wait.pinned == null ? List.of(wait.plain) : wait.pinned).forEach(recorder::emit);
      }
      for (SharedFence each : fences) {
        DeviceException failure = each.fence.failure();
        if (failure != null) {
          return failure;
        }
      }
      return null;
    } finally {
      unpinned.remove(wait);
      fences.forEach(SharedFence::release);
    }
  }

  /** Call before a stream is given anything, or destroyed. */
  void beforeChange(Lane lane) {
    if (unpinned.isEmpty()) {
      return;
    }
    boolean legacy = lane.kind == StreamKind.DEFAULT || lane.kind == StreamKind.BLOCKING;
    pin(
        wait ->
            wait.plain instanceof TraceEvent.DeviceSync
                || wait.lanes.contains(lane)
                || (legacy && wait.marker == null));
  }

  /** Call before an event is recorded again, or destroyed. */
  void beforeChange(Marker marker) {
    pin(wait -> wait.marker == marker);
  }

  private void pin(Predicate<Wait> affected) {
    for (var waits = unpinned.iterator(); waits.hasNext(); ) {
      Wait wait = waits.next();
      if (affected.test(wait)) {
        waits.remove();
        wait.pin();
      }
    }
  }
}
