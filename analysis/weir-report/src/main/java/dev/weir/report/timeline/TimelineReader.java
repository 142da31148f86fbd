package dev.weir.report.timeline;

import dev.weir.results.check.CheckedTrace;
import dev.weir.sanitizer.Finding;
import dev.weir.trace.Space;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceReader;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Reads a trace as {@link TimelineEvent}s, in memory that follows its live streams, events and
 * buffers.
 */
final class TimelineReader {
  /** Hears a trace. */
  interface Listener {
    void step(TimelineEvent step);

    /** The bytes that are live in a space have changed, at the step that was just heard. */
    void memory(String space, long bytes, TimelineEvent step);
  }

  private record Live(String space, long bytes) {}

  private final Set<Long> marked;
  private final Listener listener;
  private final Map<String, TimelineEvent.Point> tails = new HashMap<>();
  private final Map<String, TimelineEvent.Point> events = new HashMap<>();
  private final Map<String, Live> buffers = new HashMap<>();
  private final Map<String, Long> totals = new HashMap<>();

  /** The lanes that have had a step since the host last waited for all of them. */
  private final Set<String> busy = new LinkedHashSet<>();

  private final Map<String, Integer> devices = new HashMap<>();
  private long steps;
  private long line;

  /** An event on a {@code marked} line is a step whatever it is. */
  TimelineReader(Set<Long> marked, Listener listener) {
    this.marked = marked;
    this.listener = listener;
  }

  /** The lines of a trace's findings. */
  static Set<Long> linesOf(List<Finding> findings) {
    var lines = new HashSet<Long>();
    for (Finding finding : findings) {
      lines.add(finding.call().line());
      Optional.ofNullable(finding.other()).ifPresent(other -> lines.add(other.line()));
    }
    return lines;
  }

  /** Gives a warning if the file holds less than was checked, as that of a run may. */
  Optional<String> read(CheckedTrace trace) throws IOException {
    long count = 0;
    try (InputStream in = Files.newInputStream(Path.of(trace.file()))) {
      var reader = new TraceReader(in, trace.file());
      for (TraceEvent event = reader.next(); event != null; event = reader.next()) {
        count++;
        line = reader.line();
        long before = steps;
        hear(event);
        if (steps == before && marked.contains(line)) {
          add(TimelineEvent.Kind.OTHER, laneOf(event), nameOf(event), List.of(), event);
        }
      }
    }
    return count < trace.verdict().events()
        ? Optional.of(
            "%s is stored only up to line %s of %s, and the timeline and the memory stop there; --trace-limit keeps more"
                .formatted(trace.file(), line, trace.verdict().events()))
        : Optional.empty();
  }

  private void hear(TraceEvent event) {
    switch (event) {
      case TraceEvent.Launch launch -> {
        add(
            TimelineEvent.Kind.WORK,
            launch.stream(),
            Objects.requireNonNullElse(launch.name(), "command"),
            pointsOf(launch.waits()),
            event);
        if (launch.signals() != null) {
          events.put(launch.signals(), tail(launch.stream()));
        }
      }
      case TraceEvent.HostAccess access ->
          add(
              TimelineEvent.Kind.WORK,
              null,
              Objects.requireNonNullElse(
                  access.name(), access.writes().isEmpty() ? "read" : "write"),
              List.of(),
              event);
      case TraceEvent.EventRecord record -> events.put(record.event(), tail(record.stream()));
      case TraceEvent.EventWait wait ->
          add(
              TimelineEvent.Kind.WAIT,
              wait.stream(),
              "wait for " + wait.event(),
              pointsOf(List.of(wait.event())),
              event);
      case TraceEvent.EventSync sync ->
          add(
              TimelineEvent.Kind.WAIT,
              null,
              "synchronize " + sync.event(),
              pointsOf(List.of(sync.event())),
              event);
      case TraceEvent.StreamSync sync ->
          add(
              TimelineEvent.Kind.WAIT,
              null,
              "synchronize " + sync.stream(),
              List.of(tail(sync.stream())),
              event);
      case TraceEvent.DeviceSync sync -> {
        List<String> lanes =
            busy.stream()
                .filter(
                    lane ->
                        sync.device() == null
                            || sync.device().equals(devices.getOrDefault(lane, 0)))
                .toList();
        lanes.forEach(busy::remove);
        add(
            TimelineEvent.Kind.WAIT,
            null,
            "synchronize the device",
            lanes.stream().map(this::tail).toList(),
            event);
      }
      case TraceEvent.Alloc alloc -> allocate(alloc);
      case TraceEvent.Free free -> {
        TimelineEvent step =
            add(
                TimelineEvent.Kind.MEMORY,
                free.stream(),
                "free " + free.buffer(),
                List.of(),
                event);
        Optional.ofNullable(buffers.remove(free.buffer()))
            .ifPresent(live -> count(live.space, -live.bytes, step));
      }
      case TraceEvent.StreamCreate made -> devices.put(made.stream(), made.device());
      case TraceEvent.EventDestroy ended -> events.remove(ended.event());
      case TraceEvent.StreamDestroy ended -> {
        tails.remove(ended.stream());
        devices.remove(ended.stream());
        busy.remove(ended.stream());
      }
      default -> {}
    }
  }

  /** A buffer that stands for a whole address space takes no memory. */
  private void allocate(TraceEvent.Alloc alloc) {
    if (alloc.bytes() != Long.MAX_VALUE) {
      var live =
          new Live(
              alloc.space() == Space.HOST ? "host" : "device " + alloc.device(), alloc.bytes());
      buffers.put(alloc.buffer(), live);
      count(
          live.space,
          live.bytes,
          add(
              TimelineEvent.Kind.MEMORY,
              alloc.stream(),
              "alloc " + alloc.buffer(),
              List.of(),
              alloc));
    }
  }

  private void count(String space, long change, TimelineEvent step) {
    long sum = totals.getOrDefault(space, 0L) + change;
    long total = sum >= 0 ? sum : change > 0 ? Long.MAX_VALUE : 0;
    totals.put(space, total);
    listener.memory(space, total, step);
  }

  private TimelineEvent add(
      TimelineEvent.Kind kind,
      @Nullable String lane,
      String name,
      List<TimelineEvent.Point> follows,
      TraceEvent event) {
    var step = new TimelineEvent(steps++, line, kind, lane, name, follows, event);
    if (lane != null && kind != TimelineEvent.Kind.OTHER) {
      tails.put(lane, new TimelineEvent.Point(lane, step.index()));
      busy.add(lane);
    }
    listener.step(step);
    return step;
  }

  private TimelineEvent.Point tail(String lane) {
    TimelineEvent.Point tail = tails.get(lane);
    return tail == null ? new TimelineEvent.Point(lane, -1) : tail;
  }

  private List<TimelineEvent.Point> pointsOf(List<String> waited) {
    return waited.isEmpty()
        ? List.of()
        : waited.stream().map(events::get).filter(Objects::nonNull).toList();
  }

  private static @Nullable String laneOf(TraceEvent event) {
    return switch (event) {
      case TraceEvent.StreamCreate made -> made.stream();
      case TraceEvent.StreamDestroy ended -> ended.stream();
      case TraceEvent.EventRecord record -> record.stream();
      default -> null;
    };
  }

  /** As the trace spells its op, with spaces. */
  private static String nameOf(TraceEvent event) {
    return event
        .getClass()
        .getSimpleName()
        .replaceAll("(?<=.)(?=[A-Z])", " ")
        .toLowerCase(Locale.ROOT);
  }
}
