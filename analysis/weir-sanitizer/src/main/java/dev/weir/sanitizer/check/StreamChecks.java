package dev.weir.sanitizer.check;

import static dev.weir.sanitizer.finding.Phrases.brief;

import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.LimitException;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.Handle;
import dev.weir.sanitizer.handle.HandleRegistry;
import dev.weir.sanitizer.handle.Lifetimes;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.ClockCompactor;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.sanitizer.order.HappensBefore;
import dev.weir.sanitizer.order.StreamOrder;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import java.util.ArrayDeque;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Resolves the ids of streams and events to their happens-before state, and reports their misuse.
 *
 * <p>A destroyed stream or event still takes effect when it is used. The most recently destroyed
 * ones keep their exact state. Older ones share one causal past that contains them all. Using one
 * of those is an error already, and the extra ordering can only hide a later error.
 */
public final class StreamChecks {
  /** The most streams that may be alive at once. */
  public static final int MAX_LIVE_STREAMS = 65_536;

  private abstract static class OrderedHandle extends Handle {
    OrderedHandle(String id, CurrentEvent currentEvent) {
      super(id, currentEvent);
    }

    abstract void addRoots(ClockCompactor compactor);

    /** Drops its happens-before state, and returns the commands that it stood for. */
    abstract @Nullable CausalPast releaseOrder();
  }

  private static final class TrackedStream extends OrderedHandle {
    final int device;
    final StreamKind kind;
    @Nullable StreamOrder order;

    TrackedStream(String id, int device, StreamKind kind, CurrentEvent currentEvent) {
      super(id, currentEvent);
      this.device = device;
      this.kind = kind;
    }

    @Override
    protected String typeName() {
      return "stream";
    }

    @Override
    void addRoots(ClockCompactor compactor) {
      if (order != null) {
        order.addRoots(compactor);
      }
    }

    @Override
    @Nullable CausalPast releaseOrder() {
      StreamOrder previous = order;
      order = null;
      if (previous == null) {
        return null;
      }
      previous.forget();
      return previous.enqueued();
    }
  }

  private static final class TrackedEvent extends OrderedHandle {
    @Nullable CausalPast past;
    boolean recorded;

    TrackedEvent(String id, CurrentEvent currentEvent) {
      super(id, currentEvent);
    }

    @Override
    protected String typeName() {
      return "event";
    }

    @Override
    void addRoots(ClockCompactor compactor) {
      if (past != null) {
        compactor.addRoot(past);
      }
    }

    @Override
    @Nullable CausalPast releaseOrder() {
      CausalPast previous = past;
      past = null;
      return previous;
    }
  }

  private final CheckState state;
  private final EpochTable epochTable;
  private final HappensBefore happensBefore;
  private final CurrentEvent currentEvent;
  private final Findings findings;
  private final Lifetimes lifetimes;
  private final int maxExactDestroyed;
  private final HandleRegistry<TrackedStream> streams;
  private final HandleRegistry<TrackedEvent> events;
  private final Queue<OrderedHandle> recentlyDestroyed = new ArrayDeque<>();
  private final CausalPast longDestroyed;
  private boolean approximate;

  StreamChecks(CheckState state) {
    this.state = state;
    epochTable = state.epochTable();
    happensBefore = state.happensBefore();
    currentEvent = state.currentEvent();
    findings = state.findings();
    lifetimes = state.lifetimes();
    maxExactDestroyed = state.limits().maxExactDestroyed();
    streams = lifetimes.newRegistry();
    events = lifetimes.newRegistry();
    longDestroyed = new CausalPast(epochTable);
  }

  void create(TraceEvent.StreamCreate create) {
    var stream = new TrackedStream(create.stream(), create.device(), create.kind(), currentEvent);
    TrackedStream displaced = lifetimes.create(streams, stream, create.model());
    if (displaced != null) {
      happensBefore.retire(orderOf(displaced));
      displaced.releaseOrder();
    }
    checkStreamLimit();
  }

  void create(TraceEvent.EventCreate create) {
    TrackedEvent displaced =
        lifetimes.create(events, new TrackedEvent(create.event(), currentEvent), create.model());
    if (displaced != null) {
      displaced.releaseOrder();
    }
  }

  void destroyStream(String id) {
    TrackedStream stream = findStream(id, "destroy");
    if (!stream.hasEnded()) {
      happensBefore.retire(orderOf(stream));
      lifetimes.end(streams, stream, "destroy");
      keepExact(stream);
    }
  }

  void destroyEvent(String id) {
    TrackedEvent event = findEvent(id, "destroy");
    if (!event.hasEnded()) {
      lifetimes.end(events, event, "destroy");
      if (event.past != null) {
        keepExact(event);
      }
    }
  }

  StreamOrder stream(String id, String action) {
    return orderOf(findStream(id, action));
  }

  /** Resolves an event that the host synchronizes with. */
  CausalPast syncedEvent(String id) {
    return pastOf(findEvent(id, "sync"));
  }

  /** Resolves an event that is about to be recorded or signalled. */
  CausalPast recordedEvent(String id) {
    TrackedEvent event = findEvent(id, "record");
    CausalPast past = pastOf(event);
    event.recorded = true;
    return past;
  }

  /** Resolves an event that a stream waits for, and warns if it was never recorded. */
  CausalPast awaitedEvent(String id, String stream) {
    TrackedEvent event = findEvent(id, "wait");
    if (!event.recorded) {
      reportUnrecorded(id, stream);
    }
    return pastOf(event);
  }

  /**
   * Whether a long-destroyed stream or event was used, so that causal pasts may contain too many
   * commands.
   */
  boolean isApproximate() {
    return approximate;
  }

  void addRoots(ClockCompactor compactor) {
    streams.allLive().forEach(stream -> stream.addRoots(compactor));
    events.allLive().forEach(event -> event.addRoots(compactor));
    recentlyDestroyed.forEach(handle -> handle.addRoots(compactor));
    compactor.addRoot(longDestroyed);
    compactor.addEffort(streams.allLive().size() + (long) events.allLive().size());
  }

  private TrackedStream findStream(String id, String action) {
    TrackedStream stream = streams.live(id);
    return stream != null ? stream : findNonLiveStream(id, action);
  }

  private TrackedStream findNonLiveStream(String id, String action) {
    TrackedStream stream = streams.ended(id);
    if (stream == null) {
      stream =
          lifetimes.createImplicitly(
              streams, new TrackedStream(id, 0, StreamKind.INDEPENDENT, currentEvent), action);
      checkStreamLimit();
    } else if (lifetimes.reportDestroyed(stream, action)
        && stream.order == null
        && !action.equals("destroy")) {
      warnApproximate(stream);
    }
    return stream;
  }

  private TrackedEvent findEvent(String id, String action) {
    TrackedEvent event = events.live(id);
    return event != null ? event : findNonLiveEvent(id, action);
  }

  private TrackedEvent findNonLiveEvent(String id, String action) {
    TrackedEvent event = events.ended(id);
    if (event == null) {
      return lifetimes.createImplicitly(events, new TrackedEvent(id, currentEvent), action);
    }
    if (lifetimes.reportDestroyed(event, action)
        && event.past == null
        && event.recorded
        && !action.equals("destroy")) {
      warnApproximate(event);
    }
    return event;
  }

  /**
   * Warns that errors may be hidden. It is needed only where the {@code invalid-handle} error is
   * suppressed, since the trace could then pass as clean.
   */
  private void warnApproximate(OrderedHandle handle) {
    state.warnUnchecked(
        "approximate",
        "%s was destroyed too long ago for its order to be known, so its use at line %s may hide a race or an early free"
            .formatted(brief(handle.id()), currentEvent.line()));
  }

  private StreamOrder orderOf(TrackedStream stream) {
    StreamOrder streamOrder = stream.order;
    if (streamOrder == null) {
      streamOrder = happensBefore.newStream(stream.device, stream.kind);
      stream.order = streamOrder;
      if (stream.hasEnded()) {
        approximate = true;
        happensBefore.retire(streamOrder);
        happensBefore.await(streamOrder, longDestroyed);
        recentlyDestroyed.add(stream);
      }
    }
    return streamOrder;
  }

  private CausalPast pastOf(TrackedEvent event) {
    CausalPast past = event.past;
    if (past == null) {
      past = new CausalPast(epochTable);
      event.past = past;
      if (event.hasEnded()) {
        recentlyDestroyed.add(event);
        if (event.recorded) {
          approximate = true;
          past.join(longDestroyed);
        }
      }
    }
    return past;
  }

  /**
   * Keeps a destroyed handle's exact state for a while. Only a destroy trims the queue, so no state
   * is dropped while the current event is using it.
   */
  private void keepExact(OrderedHandle handle) {
    recentlyDestroyed.add(handle);
    while (recentlyDestroyed.size() > maxExactDestroyed) {
      CausalPast previous = recentlyDestroyed.remove().releaseOrder();
      if (previous != null) {
        longDestroyed.join(previous);
      }
    }
  }

  private void reportUnrecorded(String event, String stream) {
    findings.add(
        new Occurrence(
                FindingKind.UNRECORDED_WAIT,
                currentEvent.call("wait"),
                () ->
                    "%s waits for event %s, which was never recorded, so it waits for nothing"
                        .formatted(brief(stream), brief(event)))
            .warningIf(true)
            .withFix(
                () ->
                    "record "
                        + brief(event)
                        + " before this wait, on the stream whose work it should stand for"));
  }

  private void checkStreamLimit() {
    if (streams.allLive().size() > MAX_LIVE_STREAMS) {
      throw new LimitException(
          "more than the limit of "
              + MAX_LIVE_STREAMS
              + " streams are alive at once; write a `stream_destroy` for each that is finished");
    }
  }
}
