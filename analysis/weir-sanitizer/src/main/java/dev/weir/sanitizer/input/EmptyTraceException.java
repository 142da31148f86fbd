package dev.weir.sanitizer.input;

import dev.weir.trace.file.TraceException;

/** A trace holds nothing to check, which must never pass for clean. */
public final class EmptyTraceException extends TraceException {
  private static final long serialVersionUID = 1;

  /** Names the trace and the cause. */
  public EmptyTraceException(String file, String cause) {
    super(file, cause);
  }
}
