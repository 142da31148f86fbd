package dev.weir.report.timeline;

import dev.weir.sanitizer.Finding;
import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.stride.ShapeText;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An event that a timeline draws.
 *
 * @param index its position among its trace's timeline events, from 0
 * @param line its line in the trace
 * @param lane its stream, or null for the host
 * @param awaited the positions on other lanes that it waits for
 */
public record TimelineEvent(
    long index,
    long line,
    Category category,
    @Nullable String lane,
    String name,
    List<LanePosition> awaited,
    TraceEvent traceEvent) {
  /** How it is drawn. */
  public enum Category {
    /** A command, or an access by the host. */
    WORK,
    /** A stream's wait, or the host's. */
    WAIT,
    /** An allocation or a free. */
    MEMORY,
    /** Anything else at which there is a finding. */
    OTHER
  }

  /** The end of an event on a lane. An index of -1 is the start of a lane that has no event yet. */
  public record LanePosition(String lane, long index) {}

  private static final int MAX_ACCESSES = 6;

  /** What it accesses, as in {@code reads x[0, 16); writes y}, or nothing. */
  public String accesses() {
    return switch (traceEvent) {
      case TraceEvent.Launch launch -> format(launch.reads(), launch.writes());
      case TraceEvent.HostAccess access -> format(access.reads(), access.writes());
      default -> "";
    };
  }

  private static String format(List<Access> reads, List<Access> writes) {
    return Stream.of(format("reads ", reads), format("writes ", writes))
        .filter(part -> !part.isEmpty())
        .collect(Collectors.joining("; "));
  }

  private static String format(String verb, List<Access> list) {
    List<StridedAccess> accesses = AccessList.compact(list);
    return accesses.isEmpty()
        ? ""
        : accesses.stream()
            .limit(MAX_ACCESSES)
            .map(TimelineEvent::format)
            .collect(Collectors.joining(", ", verb, accesses.size() > MAX_ACCESSES ? ", ..." : ""));
  }

  private static String format(StridedAccess access) {
    Access span = access.span();
    if (span.bytes() == Access.TO_END) {
      return span.buffer() + (span.offset() == 0 ? "" : "[" + span.offset() + ", end)");
    }
    return span.buffer()
        + new Finding.Range(span.offset(), span.bytes())
        + (access.counts().isEmpty() ? "" : " (" + ShapeText.of(access) + ")");
  }
}
