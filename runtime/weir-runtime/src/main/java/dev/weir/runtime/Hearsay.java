package dev.weir.runtime;

import dev.weir.runtime.timeline.TracedCompletion;
import dev.weir.trace.Origin;
import dev.weir.trace.StreamKind;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.Tracer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What callbacks may have told the program: that the work before them is complete.
 *
 * <p>Nothing shows whether one did. Tracing each as a sync would let a callback that only logs hide
 * a missing wait between two streams; tracing none would accuse a program that waits on its own
 * latch and then reads its result. So the news is held, and becomes a sync only when the host
 * touches a buffer whose last use no sync has covered. All devices that share a tracer share one of
 * these.
 */
final class Hearsay {
  /** Past this many, each device's news is merged into one event, which adds no order. */
  private static final int MOST_HELD = 1_024;

  /**
   * A callback has shown that what an event stands for is complete.
   *
   * @param stream the in-order stream of which that is everything up to {@code tick}, if any
   */
  record News(String event, int device, @Nullable TracedCompletion stream, long tick, Origin origin) {
    /** An in-order stream's later news includes its earlier news, and so takes its place. */
    private Object key() {
      return stream == null ? event : stream;
    }
  }

  private final Map<Object, News> held = new LinkedHashMap<>();

  synchronized void hear(News news, Names names, Tracer tracer) {
    News superseded = held.put(news.key(), news);
    if (superseded != null) {
      tracer.emit(new TraceEvent.EventDestroy(superseded.event, Recorder.now(List.of())));
    }
    if (held.size() > MOST_HELD) {
      Map<Integer, List<News>> byDevice =
          held.values().stream()
              .collect(Collectors.groupingBy(News::device, TreeMap::new, Collectors.toList()));
      held.clear();
      for (List<News> ofDevice : byDevice.values()) {
        News merged = merge(ofDevice, names, tracer);
        held.put(merged.key(), merged);
      }
    }
  }

  /**
   * The host is about to touch a buffer that was last used at these ticks. It is taken to have
   * heard from those streams' own callbacks where they follow the uses, and otherwise from all.
   */
  synchronized void believeFor(Map<TracedCompletion, Long> uses, Tracer tracer) {
    uses.forEach(
        (stream, tick) -> {
          News news = held.get(stream);
          if (news != null && tick <= news.tick && !stream.isComplete(tick)) {
            believe(news, tracer);
          }
        });
    if (uses.entrySet().stream().anyMatch(use -> !use.getKey().isComplete(use.getValue()))) {
      new ArrayList<>(held.values()).forEach(news -> believe(news, tracer));
    }
  }

  private void believe(News news, Tracer tracer) {
    held.remove(news.key());
    Origin origin = Recorder.now(news.origin.site());
    tracer.emit(new TraceEvent.EventSync(news.event, origin));
    tracer.emit(new TraceEvent.EventDestroy(news.event, origin));
    if (news.stream != null) {
      news.stream.advanceTo(news.tick);
    }
  }

  /**
   * A private stream waits for each event, and is recorded. It is on the callbacks' own device,
   * since a sync of its device covers all that it has waited for.
   */
  private static News merge(List<News> ofDevice, Names names, Tracer tracer) {
    News last = ofDevice.getLast();
    Origin origin = Recorder.now(List.of());
    String stream = names.anonymous();
    tracer.emit(
        new TraceEvent.StreamCreate(stream, last.device, StreamKind.INDEPENDENT, null, origin));
    for (News news : ofDevice) {
      tracer.emit(new TraceEvent.EventWait(news.event, stream, origin));
      tracer.emit(new TraceEvent.EventDestroy(news.event, origin));
    }
    String event = names.anonymous();
    tracer.emit(new TraceEvent.EventRecord(event, stream, origin));
    tracer.emit(new TraceEvent.StreamDestroy(stream, origin));
    return new News(event, last.device, null, 0, last.origin);
  }
}
