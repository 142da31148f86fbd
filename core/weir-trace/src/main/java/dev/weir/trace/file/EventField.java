package dev.weir.trace.file;

import java.util.Locale;

/**
 * The JSON keys of the trace format, in an event or in an access.
 *
 * <p>{@link FastLineParser} needs each key to be at most eight characters long.
 */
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
  WAKES,
  BACKEND,
  GROUP,
  PEER,
  CALLER,
  INPUTS,
  OUTPUTS,
  HANDLE,
  OWNER,
  OFFSET,
  BYTES,
  ASSUMED,
  RUN,
  COUNTS,
  STRIDES,
  ADDRESS,
  SPACE,
  DEVICE,
  KIND,
  DEFERRED,
  CACHED,
  POOL,
  GRAPH,
  RETAINED,
  SEVERITY,
  MESSAGE,
  MODULE,
  STEP,
  PHASE,
  NODE,
  DTYPE,
  SHAPE,
  MIN,
  MAX,
  COUNT,
  CAUSES,
  SOURCES,
  SCALE,
  SCALED,
  ELEMENTS,
  RESULT,
  INDEX,
  ACTUAL,
  EXPECTED,
  ERROR,
  TERMS,
  STORES,
  COMPUTE,
  PARTIAL,
  WORLD,
  MEMBERS,
  FIRST,
  CALL,
  SEQ,
  REDUCE,
  TAG,
  SENDS,
  RECEIVES,
  AFTER,
  REJECTED,
  THREADS,
  TIMED,
  IDLE,
  EXPECTS,
  VERSION,
  SOURCE,
  RANK,
  PID,
  SITE,
  THREAD,
  TIME;

  final String key = name().toLowerCase(Locale.ROOT);

  /** Whether this field holds ids, for which an integer means the same as its decimal text. */
  boolean holdsIds() {
    return switch (this) {
      case STREAM,
          EVENT,
          BUFFER,
          POOL,
          GRAPH,
          MODEL,
          WAITS,
          SIGNALS,
          GROUP,
          WORLD,
          CALLER,
          THREAD ->
          true;
      default -> false;
    };
  }
}
