package dev.weir.sanitizer.collective;

/** How a process's trace ends, which says what the process can have done after its last event. */
public enum TraceEnding {
  /** The process ended, and its trace holds every call that it entered. */
  WHOLE,
  /** The process was killed or crashed. Its trace holds every call that it entered. */
  KILLED,
  /** The rest of the trace is lost, so the process may have entered any call. */
  CUT,
  /** The trace is a snapshot, such as a Flight Recorder dump. */
  SNAPSHOT
}
