package dev.weir.sanitizer.handle;

import dev.weir.sanitizer.Call;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.util.List;

/** The trace event that is being checked, and its line. Findings are reported at it. */
public final class CurrentEvent {
  private TraceEvent event = new TraceEvent.Exit(Origin.NONE);
  private long line;

  /** Moves to the next event. */
  public void moveTo(TraceEvent next, long nextLine) {
    event = next;
    line = nextLine;
  }

  /** The event's line in the trace. */
  public long line() {
    return line;
  }

  /** The event's call stack, innermost frame first. */
  public List<String> site() {
    return event.origin().site();
  }

  /** Describes the event as one side of a finding. */
  public Call call(String action) {
    String name =
        switch (event) {
          case TraceEvent.Launch launch -> launch.name();
          case TraceEvent.HostAccess access -> access.name();
          case TraceEvent.KernelStart start -> start.name();
          default -> null;
        };
    String stream =
        switch (event) {
          case TraceEvent.Launch launch -> launch.stream();
          case TraceEvent.EventRecord record -> record.stream();
          case TraceEvent.EventWait wait -> wait.stream();
          case TraceEvent.Alloc alloc -> alloc.stream();
          case TraceEvent.Free free -> free.stream();
          case TraceEvent.KernelStart start -> start.stream();
          default -> null;
        };
    return new Call(action, line, line, name, stream, site());
  }
}
