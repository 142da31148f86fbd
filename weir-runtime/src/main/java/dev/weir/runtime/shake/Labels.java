package dev.weir.runtime.shake;

import dev.weir.trace.Access;
import dev.weir.trace.Space;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Follows a trace, to give its events their {@link Label}s. For one thread at a time. */
public final class Labels {
  private final Map<String, TraceEvent.Alloc> buffers = new HashMap<>();

  /** The label of a command, a host's access or a free; null for any other event. */
  public @Nullable Label hear(TraceEvent event) {
    switch (event) {
      case TraceEvent.Launch launch -> {
        return new Label(
            Label.key(launch.stream(), List.of()),
            List.of(Label.key(launch.name(), event.origin().site())),
            spans(launch.reads(), launch.writes()));
      }
      case TraceEvent.HostAccess access -> {
        return ofHost(event, spans(access.reads(), access.writes()));
      }
      case TraceEvent.Free free -> {
        buffers.remove(free.buffer());
        return ofHost(event, List.of());
      }
      case TraceEvent.Alloc alloc -> buffers.put(alloc.buffer(), alloc);
      default -> {}
    }
    return null;
  }

  private static Label ofHost(TraceEvent event, List<Label.Span> spans) {
    return new Label(0, List.of(Label.key(null, event.origin().site())), spans);
  }

  private List<Label.Span> spans(List<Access> reads, List<Access> writes) {
    var spans = new ArrayList<Label.Span>();
    reads.forEach(access -> add(access, false, spans));
    writes.forEach(access -> add(access, true, spans));
    return spans;
  }

  private void add(Access access, boolean write, List<Label.Span> spans) {
    TraceEvent.Alloc buffer = buffers.get(access.buffer());
    if (buffer == null) {
      return;
    }
    String space =
        buffer.address().isEmpty()
            ? "buffer " + buffer.buffer()
            : buffer.space() == Space.HOST ? "host" : "device " + buffer.device();
    long bytes =
        access.bytes() == Access.TO_END ? buffer.bytes() - access.offset() : access.bytes();
    spans.add(new Label.Span(space, buffer.address().orElse(0) + access.offset(), bytes, write));
  }
}
