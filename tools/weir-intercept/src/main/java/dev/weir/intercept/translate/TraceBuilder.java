package dev.weir.intercept.translate;

import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Emits the events of one process's trace, and gives its objects their ids. */
public final class TraceBuilder {
  private final Consumer<TraceEvent> listener;
  private final Map<String, Long> counts = new HashMap<>();

  /** Sends each event to the listener at once. */
  public TraceBuilder(Consumer<TraceEvent> listener) {
    this.listener = listener;
  }

  /** Appends an event to the trace. */
  public void emit(TraceEvent event) {
    listener.accept(event);
  }

  /** Such as {@code buffer3} for the third buffer that the process creates. */
  public String newId(String kind) {
    return kind + counts.merge(kind, 1L, Long::sum);
  }

  /** Whether the process has created no object. */
  public boolean isEmpty() {
    return counts.isEmpty();
  }

  /** Warns that something is not checked, so that the run is not taken to be clean. */
  public void notModelled(String message, Origin origin) {
    emit(new TraceEvent.Report(Fault.NOT_MODELLED, Severity.WARNING, message, null, origin));
  }

  /** For a call that may have ordered anything, so that it causes no false alarm. */
  public void assumeAllComplete(Origin origin) {
    emit(new TraceEvent.DeviceSync(null, origin));
  }

  /**
   * Warns that a call uses an object whose creation was not recorded.
   *
   * @param what such as "a queue"
   */
  public void unknownObject(String what, RecordedCall call) {
    notModelled(
        "%s is given %s that was made before tracing began, as in a parent process, or by an unknown extension, so that use is not checked"
            .formatted(call.name(), what),
        call.origin());
  }
}
