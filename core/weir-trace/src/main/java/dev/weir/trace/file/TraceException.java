package dev.weir.trace.file;

import java.io.IOException;

/** Thrown when a trace cannot be read. The message names the file, the line and the cause. */
public class TraceException extends IOException {
  private static final long serialVersionUID = 1;

  /** A fault in the file as a whole. */
  public TraceException(String file, String cause) {
    super(file + ": " + cause);
  }

  /** A fault in one line, counted from 1. */
  public TraceException(String file, long line, String cause) {
    super(file + ": line " + line + ": " + cause);
  }
}
