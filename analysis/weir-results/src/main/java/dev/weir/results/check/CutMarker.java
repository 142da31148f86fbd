package dev.weir.results.check;

import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;

/**
 * The last event of a trace that was stored only in part. The trace format has no field for that,
 * so the event is recognised by its message.
 */
public final class CutMarker {
  private static final String MESSAGE = "the stored trace stops here";

  private CutMarker() {}

  /** The event. It is an error if the whole trace had errors, so that no part passes as clean. */
  public static TraceEvent event(boolean hadErrors) {
    return new TraceEvent.Report(
        Fault.NOT_MODELLED,
        hadErrors ? Severity.ERROR : Severity.WARNING,
        MESSAGE
            + (hadErrors
                ? ", and the whole run had errors; see findings.json"
                : "; findings.json covers the whole run"),
        null,
        Origin.NONE);
  }

  static boolean matches(TraceEvent event) {
    return event instanceof TraceEvent.Report report && report.message().startsWith(MESSAGE);
  }
}
