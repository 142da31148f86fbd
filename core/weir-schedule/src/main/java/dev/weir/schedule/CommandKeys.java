package dev.weir.schedule;

import dev.weir.trace.Access;
import dev.weir.trace.AccessList;
import dev.weir.trace.Space;
import dev.weir.trace.StridedAccess;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.collective.CollectiveAccesses;
import dev.weir.trace.stride.ByteSet;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Reads a trace's events in order, and derives their {@link CommandKey}s. It is not thread-safe.
 */
public final class CommandKeys {
  private final Map<String, TraceEvent.Alloc> buffers = new HashMap<>();

  /** The buffers that each graph uses. A replay may use one that has been freed. */
  private final Map<String, Map<String, TraceEvent.Alloc>> capturedByGraph = new HashMap<>();

  /** The key of a command, a host access or a free, or null for any other event. */
  public @Nullable CommandKey keyOf(TraceEvent event) {
    switch (event) {
      case TraceEvent.Launch launch -> {
        return new CommandKey(
            CommandKey.key(launch.stream(), List.of()),
            List.of(CommandKey.key(launch.name(), event.origin().site())),
            spans(launch.reads(), launch.writes()));
      }
      case TraceEvent.Collective call when call.stream() != null -> {
        CollectiveAccesses accesses = CollectiveAccesses.of(call);
        return new CommandKey(
            CommandKey.key(call.stream(), List.of()),
            List.of(CommandKey.key(call.name(), event.origin().site())),
            spans(accesses.reads(), accesses.writes()));
      }
      case TraceEvent.HostAccess access -> {
        return ofHost(event, spans(access.reads(), access.writes()));
      }
      case TraceEvent.Free free -> {
        buffers.remove(free.buffer());
        return ofHost(event, List.of());
      }
      case TraceEvent.Alloc alloc -> buffers.put(alloc.buffer(), alloc);
      case TraceEvent.Capture capture when buffers.containsKey(capture.buffer()) ->
          capturedByGraph
              .computeIfAbsent(capture.graph(), _ -> new HashMap<>())
              .put(capture.buffer(), buffers.get(capture.buffer()));
      case TraceEvent.GraphDestroy destroyed -> capturedByGraph.remove(destroyed.graph());
      default -> {}
    }
    return null;
  }

  private static CommandKey ofHost(TraceEvent event, List<CommandKey.Span> spans) {
    return new CommandKey(0, List.of(CommandKey.key(null, event.origin().site())), spans);
  }

  private List<CommandKey.Span> spans(List<Access> reads, List<Access> writes) {
    var spans = new ArrayList<CommandKey.Span>();
    AccessList.compact(reads).forEach(access -> add(access, false, spans));
    AccessList.compact(writes).forEach(access -> add(access, true, spans));
    return spans;
  }

  private TraceEvent.@Nullable Alloc find(String buffer) {
    TraceEvent.Alloc live = buffers.get(buffer);
    return live != null
        ? live
        : capturedByGraph.values().stream()
            .map(captured -> captured.get(buffer))
            .filter(Objects::nonNull)
            .findAny()
            .orElse(null);
  }

  private void add(StridedAccess whole, boolean write, List<CommandKey.Span> spans) {
    Access access = whole.span();
    TraceEvent.Alloc buffer = find(access.buffer());
    if (buffer == null) {
      return;
    }
    String space =
        buffer.address().isEmpty()
            ? "buffer " + buffer.buffer()
            : buffer.space() == Space.HOST ? "host" : "device " + buffer.device();
    long bytes =
        access.bytes() == Access.TO_END ? buffer.bytes() - access.offset() : access.bytes();
    ByteSet strided = ByteSet.withGaps(whole);
    spans.add(
        new CommandKey.Span(
            space,
            buffer.address().orElse(0) + access.offset(),
            bytes,
            write,
            strided == null ? null : strided.shift(-access.offset())));
  }
}
