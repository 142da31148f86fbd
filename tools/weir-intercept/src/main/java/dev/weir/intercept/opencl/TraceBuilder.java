package dev.weir.intercept.opencl;

import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** The trace being made, and the names of its objects. */
final class TraceBuilder {
  private final Consumer<TraceEvent> listener;
  private final Map<String, Long> counts = new HashMap<>();

  TraceBuilder(Consumer<TraceEvent> listener) {
    this.listener = listener;
  }

  void write(TraceEvent event) {
    listener.accept(event);
  }

  /** Such as {@code buffer3} for the third buffer that the process makes. */
  String newId(String sort) {
    return sort + counts.merge(sort, 1L, Long::sum);
  }

  boolean isEmpty() {
    return counts.isEmpty();
  }

  void notModelled(String message, Origin origin) {
    write(new TraceEvent.Report(Fault.NOT_MODELLED, Severity.WARNING, message, null, origin));
  }

  /** For a call that may have ordered anything, so that it causes no false alarm. */
  void assumeAllComplete(Origin origin) {
    write(new TraceEvent.DeviceSync(null, origin));
  }

  void unknown(String sort, RecordedCall call) {
    notModelled(
        "%s is given %s that was made before tracing began, as in a parent process, or by an unknown extension, so that use is not checked"
            .formatted(call.name(), sort),
        call.origin());
  }
}
