package dev.weir.junit;

import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Tracks the models and stream-ordered buffers that a test must release itself. The sanitizer's
 * leak check cannot replace this. After the device is closed it sees no leak, and before that it
 * would also report everything that the device owns and releases.
 */
final class UnclosedResources implements Consumer<TraceEvent> {
  private final Map<String, TraceEvent.Report> open = new LinkedHashMap<>();

  @Override
  public synchronized void accept(TraceEvent event) {
    switch (event) {
      case TraceEvent.ModelCreate made -> track("model ", made.model(), "closed", made.origin());
      case TraceEvent.ModelDestroy ended -> open.remove("model " + ended.model());
      case TraceEvent.Alloc made when made.stream() != null && made.model() == null ->
          track("buffer ", made.buffer(), "freed", made.origin());
      case TraceEvent.Free ended -> open.remove("buffer " + ended.buffer());
      default -> {}
    }
  }

  synchronized List<TraceEvent.Report> leaks() {
    return List.copyOf(open.values());
  }

  private void track(String type, String id, String verb, Origin origin) {
    String message =
        type
            + id.replaceFirst("(?<=.)#[0-9]+$", "")
            + (origin.site().isEmpty() ? "" : ", made at " + origin.site().getFirst() + ",")
            + " was never "
            + verb;
    open.put(
        type + id,
        new TraceEvent.Report(
            Fault.LEAK,
            Severity.WARNING,
            message,
            null,
            new Origin(origin.site(), null, Origin.NO_TIME)));
  }
}
