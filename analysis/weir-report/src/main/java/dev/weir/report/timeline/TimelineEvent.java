package dev.weir.report.timeline;

import dev.weir.sanitizer.Finding;
import dev.weir.trace.Access;
import dev.weir.trace.TraceEvent;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An event that a timeline draws.
 *
 * @param index its place among its trace's steps, from 0
 * @param line its line in the trace
 * @param lane its stream, or null for the host
 * @param follows the points on other lanes that it waits for
 */
public record TimelineEvent(
    long index,
    long line,
    Kind kind,
    @Nullable String lane,
    String name,
    List<Point> follows,
    TraceEvent event) {
  /** How it is drawn. */
  public enum Kind {
    /** A command, or a touch by the host. */
    WORK,
    /** A stream's wait, or the host's. */
    WAIT,
    /** An allocation or a free. */
    MEMORY,
    /** Anything else at which there is a finding. */
    OTHER
  }

  /** The end of a lane's step; with an index of -1, the start of a lane that had none. */
  public record Point(String lane, long index) {}

  private static final int MOST_ACCESSES = 6;

  /** What it touches, as in {@code reads x[0, 16); writes y}, or nothing. */
  public String accesses() {
    return switch (event) {
      case TraceEvent.Launch launch -> spell(launch.reads(), launch.writes());
      case TraceEvent.HostAccess access -> spell(access.reads(), access.writes());
      default -> "";
    };
  }

  private static String spell(List<Access> reads, List<Access> writes) {
    return Stream.of(spell("reads ", reads), spell("writes ", writes))
        .filter(part -> !part.isEmpty())
        .collect(Collectors.joining("; "));
  }

  private static String spell(String verb, List<Access> accesses) {
    return accesses.isEmpty()
        ? ""
        : accesses.stream()
            .limit(MOST_ACCESSES)
            .map(
                each ->
                    each.buffer()
                        + (each.bytes() == Access.TO_END
                            ? each.offset() == 0 ? "" : "[" + each.offset() + ", end)"
                            : new Finding.Range(each.offset(), each.bytes())))
            .collect(
                Collectors.joining(", ", verb, accesses.size() > MOST_ACCESSES ? ", ..." : ""));
  }
}
