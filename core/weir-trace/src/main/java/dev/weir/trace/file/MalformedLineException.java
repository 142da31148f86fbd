package dev.weir.trace.file;

/** Thrown for a line that is not a valid event. The reader adds the file and the line number. */
final class MalformedLineException extends Exception {
  private static final long serialVersionUID = 1;

  private final String reason;

  MalformedLineException(String reason) {
    super(reason, null, false, false);
    this.reason = reason;
  }

  String reason() {
    return reason;
  }
}
