package dev.weir.trace.file;

import java.util.Locale;

/** The keys that the format knows, in an event or in an access. */
enum EventField {
  OP,
  STREAM,
  EVENT,
  BUFFER,
  MODEL,
  NAME,
  READS,
  WRITES,
  WAITS,
  SIGNALS,
  OFFSET,
  BYTES,
  ASSUMED,
  ADDRESS,
  SPACE,
  DEVICE,
  KIND,
  DEFERRED,
  CACHED,
  SEVERITY,
  MESSAGE,
  VERSION,
  SOURCE,
  RANK,
  PID,
  SITE,
  THREAD,
  TIME;

  final String key = name().toLowerCase(Locale.ROOT);

  /** Whether an integer here stands for its decimal text. */
  boolean holdsIds() {
    return switch (this) {
      case STREAM, EVENT, BUFFER, MODEL, WAITS, SIGNALS, THREAD -> true;
      default -> false;
    };
  }
}
