package dev.weir.runtime.spi;

import dev.weir.runtime.DeviceException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** One point in a queue, reached once. Any thread may call it, and several at once. */
public interface Fence extends AutoCloseable {
  /** Whether the work before it is done or skipped. */
  boolean isDone();

  /** Waits until it is done. An interrupt does not end the wait, and stays set. */
  void await();

  /** Once it is done, the failure that its queue had by then. */
  @Nullable DeviceException failure();

  /** Once both are done, the time from another fence of this context to this one. */
  long nanosSince(Fence start);

  /** What the vendor's own API calls it. */
  MemorySegment nativeHandle();

  /** Called once, done or not. */
  @Override
  void close();
}
