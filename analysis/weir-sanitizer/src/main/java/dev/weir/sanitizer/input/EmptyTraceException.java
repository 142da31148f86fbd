package dev.weir.sanitizer.input;

import dev.weir.trace.file.TraceException;

/** Thrown for a trace that holds nothing to check, which must never be reported as clean. */
public final class EmptyTraceException extends TraceException {
  private static final long serialVersionUID = 1;

  /** Names the trace and the cause. */
  public EmptyTraceException(String file, String cause) {
    super(file, cause);
  }
}
