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
 * What a page shows of one trace, from a single pass: its start, the steps around each finding, and
 * its memory.
 */
public final class TimelineSample {
  private static final int OPENING = 120;
  private static final int BEFORE = 7;
  private static final int AFTER = 7;

  /** A lane, or null for the host, and a stream that it should have waited for. */
  private record Pair(@Nullable String waiter, String awaited) {}

  private final List<TimelineEvent> opening = new ArrayList<>();
  private final NavigableMap<Long, TimelineEvent> kept = new TreeMap<>();
  private final Map<Long, TimelineEvent> byLine = new HashMap<>();
  private final Map<String, MemoryCurve> memory = new TreeMap<>();
  private final Deque<TimelineEvent> recent = new ArrayDeque<>();
  private final Set<Long> marked;
  private final Map<Long, List<Pair>> pairs = new HashMap<>();
  private final Map<Pair, Optional<TimelineEvent>> lastWaits = new HashMap<>();

  /**
   * For a finding's line, the last wait between its two lanes: often the one that came too soon.
   */
  private final Map<Long, List<TimelineEvent>> nearMisses = new HashMap<>();

  private long keepUntil = -1;
  private @Nullable TimelineEvent last;
  private @Nullable String failure;

  private TimelineSample(List<Finding> findings) {
    marked = TimelineReader.linesOf(findings);
    for (Finding finding : findings) {
      Call other = finding.other();
      if (other != null && other.stream() != null) {
        pairs
            .computeIfAbsent(finding.call().line(), _ -> new ArrayList<>())
            .add(new Pair(finding.call().stream(), other.stream()));
      }
    }
    pairs.values().forEach(each -> each.forEach(pair -> lastWaits.put(pair, Optional.empty())));
  }

  /** Reads as much of a trace as can be read, for these of its findings. */
  public static TimelineSample of(CheckedTrace trace, List<Finding> findings) {
    var digest = new TimelineSample(findings);
    var listener =
        new TimelineReader.Listener() {
          @Override
          public void step(TimelineEvent step) {
            digest.add(step);
          }

          @Override
          public void memory(String space, long bytes, TimelineEvent step) {
            digest.memory.computeIfAbsent(space, _ -> new MemoryCurve()).add(bytes, step);
          }
        };
    try {
      digest.failure = new TimelineReader(digest.marked, listener).read(trace).orElse(null);
    } catch (NoSuchFileException _) {
      digest.failure = trace.file() + " is not there";
    } catch (IOException broken) {
      digest.failure = String.valueOf(broken.getMessage());
    }
    return digest;
  }

  /** Its first steps. */
  public List<TimelineEvent> opening() {
    return opening;
  }

  /** Its last step, if it has any. */
  public Optional<TimelineEvent> last() {
    return Optional.ofNullable(last);
  }

  /** The step of a finding's line, unless the stored trace stops before it. */
  public Optional<TimelineEvent> at(long line) {
    return Optional.ofNullable(byLine.get(line));
  }

  /** The steps near some of those, in order. */
  public List<TimelineEvent> around(List<TimelineEvent> centres) {
    var near = new TreeMap<Long, TimelineEvent>();
    centres.forEach(
        step -> near.putAll(kept.subMap(step.index() - BEFORE, true, step.index() + AFTER, true)));
    centres.forEach(
        step ->
            nearMisses
                .getOrDefault(step.line(), List.of())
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

  private void add(TimelineEvent step) {
    last = step;
    if (step.index() < OPENING) {
      opening.add(step);
    }
    for (TimelineEvent.Point point :
        lastWaits.isEmpty() ? List.<TimelineEvent.Point>of() : step.follows()) {
      lastWaits.computeIfPresent(new Pair(step.lane(), point.lane()), (_, _) -> Optional.of(step));
    }
    if (marked.contains(step.line())) {
      nearMisses.put(
          step.line(),
          pairs.getOrDefault(step.line(), List.of()).stream()
              .flatMap(pair -> lastWaits.getOrDefault(pair, Optional.empty()).stream())
              .toList());
      byLine.put(step.line(), step);
      recent.forEach(earlier -> kept.put(earlier.index(), earlier));
      keepUntil = step.index() + AFTER;
    }
    if (step.index() <= keepUntil) {
      kept.put(step.index(), step);
    }
    recent.add(step);
    if (recent.size() > BEFORE) {
      recent.remove();
    }
  }
}
