package dev.weir.runtime.tracing;

/** Whether the sanitizer is looking for reads of a buffer's unwritten bytes. */
public enum InitializationState {
  /** It is not: the buffer was written whole, or the trace never said that it was uninitialized. */
  UNCHECKED,
  /** It is, so the trace must say how much of its range each access reads. */
  CHECKED,
  /** It must never be, since the program has the buffer's native handle. */
  EXPOSED
}
