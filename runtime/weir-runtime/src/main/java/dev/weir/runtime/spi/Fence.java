package dev.weir.runtime.spi;

import java.lang.foreign.MemorySegment;

/** A point in a queue, which is reached once. Any number of threads may call it at once. */
public interface Fence extends AutoCloseable {
  /** Whether the work before it is done or skipped. */
  boolean isDone();

  /**
   * Waits until it is done, and returns whether it is. It may return before the timeout, but not
   * much after it. The thread's interrupt status stays set.
   */
  boolean await(long timeoutNanos);

  /** Once both are done, the time from another fence of this context to this one. */
  long nanosSince(Fence start);

  /** Its handle in the vendor's API. */
  MemorySegment nativeHandle();

  /** Called once, whether or not it is done. */
  @Override
  void close();
}
