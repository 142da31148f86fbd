package dev.weir.report.timeline;

import dev.weir.results.check.CheckedTrace;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.trace.RankEvent;
import dev.weir.trace.Space;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.collective.CollectiveLowering;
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
 * Reads a trace as {@link TimelineEvent}s. Its memory grows only with the trace's live streams,
 * events and buffers.
 */
final class TimelineReader {
  /** Receives a timeline as it is read. */
  interface TimelineListener {
    void onEvent(TimelineEvent item);

    /** The bytes that are live in a space have changed, at the event that was just delivered. */
    void onMemoryChange(String space, long bytes, TimelineEvent item);
  }

  private record BufferUsage(String space, long bytes) {}

  private final Set<Long> marked;
  private final TimelineListener listener;
  private final Map<String, TimelineEvent.LanePosition> tails = new HashMap<>();
  private final Map<String, TimelineEvent.LanePosition> events = new HashMap<>();
  private final Map<String, BufferUsage> buffers = new HashMap<>();
  private final Map<String, Long> totals = new HashMap<>();

  /** The lanes that have had an event since the host last waited for all of them. */
  private final Set<String> busy = new LinkedHashSet<>();

  private final Map<String, Integer> devices = new HashMap<>();
  private final CollectiveLowering lowering = new CollectiveLowering();
  private final BufferNames names = new BufferNames();
  private long eventCount;
  private long itemCount;
  private long line;

  /** An event on a {@code marked} line is on the timeline, whatever its type. */
  TimelineReader(Set<Long> marked, TimelineListener listener) {
    this.marked = marked;
    this.listener = listener;
  }

  /** The lines of some of a trace's findings. */
  static Set<Long> linesOf(CheckedTrace trace, List<Finding> findings) {
    var lines = new HashSet<Long>();
    for (Finding finding : findings) {
      lines.add(finding.call().line());
      earlierLineOf(trace, finding).ifPresent(lines::add);
    }
    return lines;
  }

  /** The line of a finding's other side, unless that is another rank's, in another trace. */
  static Optional<Long> earlierLineOf(CheckedTrace trace, Finding finding) {
    return Optional.ofNullable(finding.other())
        .filter(_ -> trace.collectiveEvidence(finding).isEmpty())
        .map(Call::line);
  }

  /** Returns a warning if the file holds less than was checked, as that of a run may. */
  Optional<String> read(CheckedTrace trace) throws IOException {
    names.addFindings(trace.verdict().findings());
    try (InputStream in = Files.newInputStream(Path.of(trace.file()))) {
      var reader = new TraceReader(in, trace.file());
      for (TraceEvent event = reader.next(); event != null; event = reader.next()) {
        accept(event, reader.line());
      }
    }
    return eventCount < trace.verdict().events()
        ? Optional.of(
            "%s is stored only up to line %s of %s, and the timeline and the memory stop there; --trace-limit keeps more"
                .formatted(trace.file(), line, trace.verdict().events()))
        : Optional.empty();
  }

  /** Takes the next event of the trace. */
  void accept(TraceEvent event, long eventLine) {
    eventCount++;
    lowering.observe(event);
    line = eventLine;
    long before = itemCount;
    names.observe(event, line);
    translate(event);
    if (itemCount == before && marked.contains(line)) {
      add(TimelineEvent.Category.OTHER, laneOf(event), nameOf(event), List.of(), event);
    }
  }

  /** How many events of the trace it has taken. */
  long eventCount() {
    return eventCount;
  }

  private void translate(TraceEvent event) {
    switch (event) {
      case TraceEvent.Launch launch -> {
        add(
            TimelineEvent.Category.WORK,
            launch.stream(),
            Objects.requireNonNullElse(launch.name(), "command"),
            positionsOf(launch.waits()),
            names.applyTo(launch));
        if (launch.signals() != null) {
          events.put(launch.signals(), tail(launch.stream()));
        }
      }
      case TraceEvent.HostAccess access ->
          add(
              TimelineEvent.Category.WORK,
              null,
              Objects.requireNonNullElse(
                  access.name(), access.writes().isEmpty() ? "read" : "write"),
              List.of(),
              names.applyTo(access));
      case TraceEvent.Collective call -> lowering.lower(call).forEach(this::translate);
      case TraceEvent.WorkCall call -> lowering.lower(call).forEach(this::translate);
      case RankEvent.CollectiveEnter call ->
          add(
              TimelineEvent.Category.WORK,
              null,
              Objects.requireNonNullElse(call.name(), call.kind().toString()),
              List.of(),
              event);
      case TraceEvent.EventRecord record -> events.put(record.event(), tail(record.stream()));
      case TraceEvent.EventWait wait ->
          add(
              TimelineEvent.Category.WAIT,
              wait.stream(),
              "wait for " + wait.event(),
              positionsOf(List.of(wait.event())),
              event);
      case TraceEvent.EventSync sync ->
          add(
              TimelineEvent.Category.WAIT,
              null,
              "synchronize " + sync.event(),
              positionsOf(List.of(sync.event())),
              event);
      case TraceEvent.StreamSync sync ->
          add(
              TimelineEvent.Category.WAIT,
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
            TimelineEvent.Category.WAIT,
            null,
            "synchronize the device",
            lanes.stream().map(this::tail).toList(),
            event);
      }
      case TraceEvent.Alloc alloc -> allocate(alloc);
      case TraceEvent.Free free -> {
        TimelineEvent item =
            add(
                TimelineEvent.Category.MEMORY,
                free.stream(),
                "free " + names.of(free.buffer()),
                List.of(),
                event);
        names.forget(free.buffer());
        Optional.ofNullable(buffers.remove(free.buffer()))
            .ifPresent(live -> count(live.space, -live.bytes, item));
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
          new BufferUsage(
              alloc.space() == Space.HOST ? "host" : "device " + alloc.device(), alloc.bytes());
      buffers.put(alloc.buffer(), live);
      count(
          live.space,
          live.bytes,
          add(
              TimelineEvent.Category.MEMORY,
              alloc.stream(),
              "alloc " + names.of(alloc.buffer()),
              List.of(),
              alloc));
    }
  }

  private void count(String space, long change, TimelineEvent item) {
    long sum = totals.getOrDefault(space, 0L) + change;
    long total = sum >= 0 ? sum : change > 0 ? Long.MAX_VALUE : 0;
    totals.put(space, total);
    listener.onMemoryChange(space, total, item);
  }

  private TimelineEvent add(
      TimelineEvent.Category category,
      @Nullable String lane,
      String name,
      List<TimelineEvent.LanePosition> awaited,
      TraceEvent event) {
    var item = new TimelineEvent(itemCount++, line, category, lane, name, awaited, event);
    if (lane != null && category != TimelineEvent.Category.OTHER) {
      tails.put(lane, new TimelineEvent.LanePosition(lane, item.index()));
      busy.add(lane);
    }
    listener.onEvent(item);
    return item;
  }

  private TimelineEvent.LanePosition tail(String lane) {
    TimelineEvent.LanePosition tail = tails.get(lane);
    return tail == null ? new TimelineEvent.LanePosition(lane, -1) : tail;
  }

  private List<TimelineEvent.LanePosition> positionsOf(List<String> waited) {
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

  /** The event's op, with spaces for its underscores. */
  private static String nameOf(TraceEvent event) {
    return event
        .getClass()
        .getSimpleName()
        .replaceAll("(?<=.)(?=[A-Z])", " ")
        .toLowerCase(Locale.ROOT);
  }
}
