package dev.weir.runtime.spi;

import java.lang.foreign.MemorySegment;

/** One point in a queue, reached once. Any thread may call it, and several at once. */
public interface Fence extends AutoCloseable {
  /** Whether the work before it is done or skipped. */
  boolean isDone();

  /**
   * Waits until it is done, and says whether it is. It may give up sooner than the timeout, but not
   * much later. An interrupt stays set.
   */
  boolean await(long timeoutNanos);

  /** Once both are done, the time from another fence of this context to this one. */
  long nanosSince(Fence start);

  /** What the vendor's own API calls it. */
  MemorySegment nativeHandle();

  /** Called once, done or not. */
  @Override
  void close();
}
