package dev.weir.runtime.memory;

import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.trace.Space;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;

/**
 * Where a buffer's memory comes from, and so where it goes back to. Guarded by the device's lock,
 * except for {@link #nativeHandle}.
 */
public interface BackingStore {
  Memory memory();

  /** Where the buffer starts in {@link #memory}. */
  long offset();

  /** The buffer's address in the trace. */
  OptionalLong address();

  default Space space() {
    return Space.DEVICE;
  }

  /** The work that uses the memory. */
  PendingWork users();

  /** The driver's handle for a buffer of this size here. Any thread may ask, without the lock. */
  MemorySegment nativeHandle(long bytes);

  /** Returns the memory to its source, for reuse after all its users are done. */
  void release();

  /** Releases what {@link #nativeHandle} created, when the buffer is closed. */
  default void closeNativeHandle() {}
}
