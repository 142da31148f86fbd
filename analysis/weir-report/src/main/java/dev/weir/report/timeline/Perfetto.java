package dev.weir.report.timeline;

import dev.weir.base.json.JsonWriter;
import dev.weir.base.json.JsonWriter.Members;
import dev.weir.results.check.CheckedTrace;
import dev.weir.sanitizer.Finding;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Writes whole traces in the JSON trace event format, which Perfetto opens. A trace says when a
 * call was made and not when it ran, so the axis is the order of the calls, with one slot for each.
 */
public record Perfetto(List<CheckedTrace> traces, Consumer<String> warnings) {
  private static final int SLOT_MICROS = 10;
  private static final int BUSY_MICROS = 8;

  /** Writes it as the traces are read, and leaves the stream open. */
  public void write(OutputStream out) throws IOException {
    var writer = new PerfettoWriter(out);
    try {
      writer.raw("{\"traceEvents\":[\n");
      for (CheckedTrace trace : traces) {
        if (trace.collectives().snapshot() || trace.isDump()) {
          continue;
        }
        writer.start(trace);
        new TimelineReader(TimelineReader.linesOf(trace, trace.verdict().findings()), writer)
            .read(trace)
            .ifPresent(warnings);
      }
      writer.raw("]}\n");
      if (traces.stream().anyMatch(each -> each.collectives().snapshot())) {
        warnings.accept(
            "a Flight Recorder dump has no timeline; the HTML report shows its collectives");
      }
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    }
  }

  private static final class PerfettoWriter implements TimelineReader.TimelineListener {
    private final OutputStream out;
    private final Map<Optional<String>, Integer> lanes = new HashMap<>();
    private final Map<Long, List<Finding>> findings = new HashMap<>();
    private final Map<Long, TimelineEvent> earlierSides = new HashMap<>();
    private final Map<Finding, Long> earlierLines = new HashMap<>();
    private Set<Long> marked = Set.of();

    /**
     * Processes and threads draw on one count, since Perfetto takes a thread with its process's
     * number for the main one.
     */
    private int ids;

    private int process;
    private long flows;
    private boolean any;

    PerfettoWriter(OutputStream out) {
      this.out = out;
    }

    void start(CheckedTrace trace) {
      process = ++ids;
      lanes.clear();
      findings.clear();
      earlierSides.clear();
      earlierLines.clear();
      marked = TimelineReader.linesOf(trace, trace.verdict().findings());
      for (Finding finding : trace.verdict().findings()) {
        findings.computeIfAbsent(finding.call().line(), _ -> new ArrayList<>()).add(finding);
        TimelineReader.earlierLineOf(trace, finding)
            .ifPresent(line -> earlierLines.put(finding, line));
      }
      String name = (trace.rank() == null ? "" : "rank " + trace.rank() + ": ") + trace.file();
      write(event("M", "process_name", process, 0).put("args", Map.of("name", name)));
    }

    @Override
    public void onEvent(TimelineEvent item) {
      int lane = lane(item.lane());
      long time = item.index() * SLOT_MICROS;
      Members details =
          new Members()
              .put("line", item.line())
              .put("site", String.join(", from ", item.traceEvent().origin().site()))
              .put("accesses", item.accesses());
      write(
          event("X", item.name(), lane, time)
              .put("dur", BUSY_MICROS)
              .put("cat", item.category().name().toLowerCase(Locale.ROOT))
              .put("args", details));
      for (TimelineEvent.LanePosition position : item.awaited()) {
        if (position.index() >= 0) {
          flow("wait", lane(position.lane()), position.index(), lane, item.index());
        }
      }
      if (marked.contains(item.line())) {
        earlierSides.put(item.line(), item);
      }
      findings.getOrDefault(item.line(), List.of()).forEach(finding -> mark(finding, item));
    }

    @Override
    public void onMemoryChange(String space, long bytes, TimelineEvent item) {
      write(
          event("C", space + " memory", process, item.index() * SLOT_MICROS)
              .put("args", Map.of("bytes", bytes)));
    }

    private void mark(Finding finding, TimelineEvent item) {
      int lane = lane(item.lane());
      write(
          event(
                  "i",
                  finding.severity() + "[" + finding.kind() + "]",
                  lane,
                  item.index() * SLOT_MICROS + 1)
              .put("s", "t")
              .put("cat", "finding")
              .put(
                  "args",
                  new Members()
                      .put("message", finding.message())
                      .putIfNotNull("fix", finding.fix())));
      Long earlierLine = earlierLines.get(finding);
      TimelineEvent earlier = earlierLine == null ? null : earlierSides.get(earlierLine);
      if (earlier != null && earlier.index() < item.index()) {
        flow(finding.kind().toString(), lane(earlier.lane()), earlier.index(), lane, item.index());
      }
    }

    private void flow(String name, int fromLane, long from, int toLane, long to) {
      flows++;
      write(
          event("s", name, fromLane, from * SLOT_MICROS + BUSY_MICROS - 1)
              .put("cat", name)
              .put("id", flows));
      write(
          event("f", name, toLane, to * SLOT_MICROS + 2)
              .put("cat", name)
              .put("id", flows)
              .put("bp", "e"));
    }

    private int lane(@Nullable String stream) {
      Integer known = lanes.get(Optional.ofNullable(stream));
      if (known != null) {
        return known;
      }
      lanes.put(Optional.ofNullable(stream), ++ids);
      write(
          event("M", "thread_name", ids, 0)
              .put("args", Map.of("name", stream == null ? "host" : "stream " + stream)));
      return ids;
    }

    private Members event(String phase, String name, int lane, long time) {
      return new Members()
          .put("ph", phase)
          .put("name", name)
          .put("pid", process)
          .put("tid", lane)
          .put("ts", time);
    }

    private void write(Members event) {
      raw(any ? "," : "");
      any = true;
      try {
        out.write(JsonWriter.line(event));
      } catch (IOException failure) {
        throw new UncheckedIOException(failure);
      }
    }

    void raw(String text) {
      try {
        out.write(text.getBytes(StandardCharsets.UTF_8));
      } catch (IOException failure) {
        throw new UncheckedIOException(failure);
      }
    }
  }
}
