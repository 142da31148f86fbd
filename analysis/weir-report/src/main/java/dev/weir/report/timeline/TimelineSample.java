package dev.weir.report.timeline;

import dev.weir.results.check.CheckedTrace;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The part of a trace that a page shows, collected in one pass: its start, the events around each
 * finding, and its memory use.
 */
public final class TimelineSample {
  private static final int OPENING = 120;
  private static final int BEFORE = 7;
  private static final int AFTER = 7;

  /** A lane, or null for the host, and a stream that it should have waited for. */
  private record LanePair(@Nullable String waiter, String awaited) {}

  private final List<TimelineEvent> opening = new ArrayList<>();
  private final NavigableMap<Long, TimelineEvent> kept = new TreeMap<>();
  private final Map<Long, TimelineEvent> byLine = new HashMap<>();
  private final Map<String, MemoryCurve> memory = new TreeMap<>();
  private final Deque<TimelineEvent> recent = new ArrayDeque<>();
  private final Set<Long> marked;
  private final Map<Long, List<LanePair>> pairs = new HashMap<>();
  private final Map<LanePair, Optional<TimelineEvent>> lastWaits = new HashMap<>();

  /**
   * For a finding's line, the last wait between its two lanes: often the one that came too soon.
   */
  private final Map<Long, List<TimelineEvent>> nearMisses = new HashMap<>();

  private long keepUntil = -1;
  private @Nullable TimelineEvent last;
  private @Nullable String failure;

  /** An empty sample, for a trace with no findings. */
  TimelineSample() {
    this(Set.of(), List.of());
  }

  private TimelineSample(Set<Long> marked, List<Finding> findings) {
    this.marked = marked;
    for (Finding finding : findings) {
      Call other = finding.other();
      if (other != null && other.stream() != null) {
        pairs
            .computeIfAbsent(finding.call().line(), _ -> new ArrayList<>())
            .add(new LanePair(finding.call().stream(), other.stream()));
      }
    }
    pairs.values().forEach(each -> each.forEach(pair -> lastWaits.put(pair, Optional.empty())));
  }

  /** Reads as much of a trace as can be read, for these of its findings. */
  public static TimelineSample of(CheckedTrace trace, List<Finding> findings) {
    var sample = new TimelineSample(TimelineReader.linesOf(trace, findings), findings);
    try {
      sample.failure = sample.newReader().read(trace).orElse(null);
    } catch (NoSuchFileException _) {
      sample.failure = trace.file() + " is not there";
    } catch (IOException failure) {
      sample.failure = String.valueOf(failure.getMessage());
    }
    return sample;
  }

  /** A reader that fills this sample. */
  TimelineReader newReader() {
    var listener =
        new TimelineReader.TimelineListener() {
          @Override
          public void onEvent(TimelineEvent item) {
            add(item);
          }

          @Override
          public void onMemoryChange(String space, long bytes, TimelineEvent item) {
            memory.computeIfAbsent(space, _ -> new MemoryCurve()).add(bytes, item);
          }
        };
    return new TimelineReader(marked, listener);
  }

  /** Its first events. */
  public List<TimelineEvent> opening() {
    return opening;
  }

  /** Its last event, if it has any. */
  public Optional<TimelineEvent> last() {
    return Optional.ofNullable(last);
  }

  /** The event on a finding's line, unless the stored trace stops before it. */
  public Optional<TimelineEvent> at(long line) {
    return Optional.ofNullable(byLine.get(line));
  }

  /** The events near some of those, in order. */
  public List<TimelineEvent> around(List<TimelineEvent> centres) {
    var near = new TreeMap<Long, TimelineEvent>();
    centres.forEach(
        item -> near.putAll(kept.subMap(item.index() - BEFORE, true, item.index() + AFTER, true)));
    centres.forEach(
        item ->
            nearMisses
                .getOrDefault(item.line(), List.of())
                .forEach(wait -> near.put(wait.index(), wait)));
    return List.copyOf(near.values());
  }

  /** A curve for each space. */
  public Map<String, MemoryCurve> memory() {
    return memory;
  }

  /** Why it could not be read to its end. */
  public Optional<String> failure() {
    return Optional.ofNullable(failure);
  }

  private void add(TimelineEvent item) {
    last = item;
    if (item.index() < OPENING) {
      opening.add(item);
    }
    for (TimelineEvent.LanePosition position :
        lastWaits.isEmpty() ? List.<TimelineEvent.LanePosition>of() : item.awaited()) {
      lastWaits.computeIfPresent(
          new LanePair(item.lane(), position.lane()), (_, _) -> Optional.of(item));
    }
    if (marked.contains(item.line())) {
      nearMisses.put(
          item.line(),
          pairs.getOrDefault(item.line(), List.of()).stream()
              .flatMap(pair -> lastWaits.getOrDefault(pair, Optional.empty()).stream())
              .toList());
      byLine.put(item.line(), item);
      recent.forEach(earlier -> kept.put(earlier.index(), earlier));
      keepUntil = item.index() + AFTER;
    }
    if (item.index() <= keepUntil) {
      kept.put(item.index(), item);
    }
    recent.add(item);
    if (recent.size() > BEFORE) {
      recent.remove();
    }
  }
}
