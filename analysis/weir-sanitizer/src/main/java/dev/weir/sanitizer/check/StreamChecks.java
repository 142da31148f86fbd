package dev.weir.sanitizer.check;

import static dev.weir.sanitizer.finding.Phrases.brief;

import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.LimitException;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.sanitizer.finding.Findings;
import dev.weir.sanitizer.finding.Occurrence;
import dev.weir.sanitizer.handle.CurrentEvent;
import dev.weir.sanitizer.handle.Handle;
import dev.weir.sanitizer.handle.Handles;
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
 * Resolves the ids of streams and events to their places in the order, and reports their misuse.
 *
 * <p>A destroyed one still takes effect. The latest keep their exact place; older ones share one
 * frontier that covers them all. Using one of those is an error already, and the extra order can
 * only hide a later error.
 */
final class StreamChecks {
  private abstract static class Ordered extends Handle {
    Ordered(String id, CurrentEvent cursor) {
      super(id, cursor);
    }

    abstract void addTo(ClockCompactor census);

    /** Gives up its own place, and returns what it stood for. */
    abstract @Nullable CausalPast forget();
  }

  private static final class Stream extends Ordered {
    final int device;
    final StreamKind kind;
    @Nullable StreamOrder order;

    Stream(String id, int device, StreamKind kind, CurrentEvent cursor) {
      super(id, cursor);
      this.device = device;
      this.kind = kind;
    }

    @Override
    protected String sort() {
      return "stream";
    }

    @Override
    void addTo(ClockCompactor census) {
      if (order != null) {
        order.addTo(census);
      }
    }

    @Override
    @Nullable CausalPast forget() {
      StreamOrder had = order;
      order = null;
      if (had == null) {
        return null;
      }
      had.forget();
      return had.given();
    }
  }

  private static final class Event extends Ordered {
    @Nullable CausalPast frontier;
    boolean recorded;

    Event(String id, CurrentEvent cursor) {
      super(id, cursor);
    }

    @Override
    protected String sort() {
      return "event";
    }

    @Override
    void addTo(ClockCompactor census) {
      if (frontier != null) {
        census.add(frontier);
      }
    }

    @Override
    @Nullable CausalPast forget() {
      CausalPast had = frontier;
      frontier = null;
      return had;
    }
  }

  private final CheckState context;
  private final EpochTable timeline;
  private final HappensBefore order;
  private final CurrentEvent cursor;
  private final Findings findings;
  private final Lifetimes lifetimes;
  private final int exactDestroyed;
  private final Handles<Stream> streams;
  private final Handles<Event> events;
  private final Queue<Ordered> lately = new ArrayDeque<>();
  private final CausalPast longDestroyed;
  private boolean approximate;

  StreamChecks(CheckState context) {
    this.context = context;
    timeline = context.timeline();
    order = context.order();
    cursor = context.cursor();
    findings = context.findings();
    lifetimes = context.lifetimes();
    exactDestroyed = context.budget().exactDestroyed();
    streams = lifetimes.newTable();
    events = lifetimes.newTable();
    longDestroyed = new CausalPast(timeline);
  }

  void create(TraceEvent.StreamCreate create) {
    var stream = new Stream(create.stream(), create.device(), create.kind(), cursor);
    Stream displaced = lifetimes.create(streams, stream, create.model());
    if (displaced != null) {
      order.retire(orderOf(displaced));
      displaced.forget();
    }
    requireRoom();
  }

  void create(TraceEvent.EventCreate create) {
    Event displaced = lifetimes.create(events, new Event(create.event(), cursor), create.model());
    if (displaced != null) {
      displaced.forget();
    }
  }

  void destroyStream(String id) {
    Stream stream = findStream(id, "destroy");
    if (stream.end() == null) {
      order.retire(orderOf(stream));
      lifetimes.end(streams, stream, "destroy");
      keepExact(stream);
    }
  }

  void destroyEvent(String id) {
    Event event = findEvent(id, "destroy");
    if (event.end() == null) {
      lifetimes.end(events, event, "destroy");
      if (event.frontier != null) {
        keepExact(event);
      }
    }
  }

  StreamOrder stream(String id, String action) {
    return orderOf(findStream(id, action));
  }

  /** An event that the host synchronises with. */
  CausalPast syncedEvent(String id) {
    return frontierOf(findEvent(id, "sync"));
  }

  /** An event that is about to be made to stand for something. */
  CausalPast recordedEvent(String id) {
    Event event = findEvent(id, "record");
    CausalPast frontier = frontierOf(event);
    event.recorded = true;
    return frontier;
  }

  /** An event that a stream waits for. */
  CausalPast awaitedEvent(String id, String stream) {
    Event event = findEvent(id, "wait");
    if (!event.recorded) {
      reportUnrecorded(id, stream);
    }
    return frontierOf(event);
  }

  /** Whether a long-destroyed stream or event was used, so that frontiers may hold too much. */
  boolean isApproximate() {
    return approximate;
  }

  void addTo(ClockCompactor census) {
    streams.allLive().forEach(stream -> stream.addTo(census));
    events.allLive().forEach(event -> event.addTo(census));
    lately.forEach(handle -> handle.addTo(census));
    census.add(longDestroyed);
    census.charge(streams.allLive().size() + (long) events.allLive().size());
  }

  private Stream findStream(String id, String action) {
    Stream stream = streams.live(id);
    return stream != null ? stream : findUnusualStream(id, action);
  }

  private Stream findUnusualStream(String id, String action) {
    Stream stream = streams.ended(id);
    if (stream == null) {
      stream = lifetimes.adopt(streams, new Stream(id, 0, StreamKind.INDEPENDENT, cursor), action);
      requireRoom();
    } else if (lifetimes.reportDestroyed(stream, action)
        && stream.order == null
        && !action.equals("destroy")) {
      warnApproximate(stream);
    }
    return stream;
  }

  private Event findEvent(String id, String action) {
    Event event = events.live(id);
    return event != null ? event : findUnusualEvent(id, action);
  }

  private Event findUnusualEvent(String id, String action) {
    Event event = events.ended(id);
    if (event == null) {
      return lifetimes.adopt(events, new Event(id, cursor), action);
    }
    if (lifetimes.reportDestroyed(event, action)
        && event.frontier == null
        && event.recorded
        && !action.equals("destroy")) {
      warnApproximate(event);
    }
    return event;
  }

  /** The error that would have stood for what is hidden is suppressed. */
  private void warnApproximate(Ordered handle) {
    context.warnUnchecked(
        "approximate",
        "%s was destroyed too long ago for its order to be known, so its use at line %s may hide a race or an early free"
            .formatted(brief(handle.id()), cursor.line()));
  }

  private StreamOrder orderOf(Stream stream) {
    StreamOrder place = stream.order;
    if (place == null) {
      place = order.newStream(stream.device, stream.kind);
      stream.order = place;
      if (stream.end() != null) {
        approximate = true;
        order.retire(place);
        order.await(place, longDestroyed);
        lately.add(stream);
      }
    }
    return place;
  }

  private CausalPast frontierOf(Event event) {
    CausalPast frontier = event.frontier;
    if (frontier == null) {
      frontier = new CausalPast(timeline);
      event.frontier = frontier;
      if (event.end() != null) {
        lately.add(event);
        if (event.recorded) {
          approximate = true;
          frontier.include(longDestroyed);
        }
      }
    }
    return frontier;
  }

  /** Only a destroy trims the queue, so nothing is forgotten while an event is still using it. */
  private void keepExact(Ordered handle) {
    lately.add(handle);
    while (lately.size() > exactDestroyed) {
      CausalPast had = lately.remove().forget();
      if (had != null) {
        longDestroyed.include(had);
      }
    }
  }

  private void reportUnrecorded(String event, String stream) {
    findings.add(
        new Occurrence(
                FindingKind.UNRECORDED_WAIT,
                cursor.call("wait"),
                () ->
                    "%s waits for event %s, which was never recorded, so it waits for nothing"
                        .formatted(brief(stream), brief(event)))
            .warningIf(true)
            .fix(
                () ->
                    "record "
                        + brief(event)
                        + " before this wait, on the stream whose work it should stand for"));
  }

  private void requireRoom() {
    if (streams.allLive().size() > Sanitizer.MAX_LIVE_STREAMS) {
      throw new LimitException(
          "more than the limit of "
              + Sanitizer.MAX_LIVE_STREAMS
              + " streams are alive at once; write a `stream_destroy` for each that is finished");
    }
  }
}
