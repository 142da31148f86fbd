package dev.weir.runtime.spi;

import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;

/** One allocation of a device's memory. */
public interface Memory extends AutoCloseable {
  /** Its address, or a synthetic one that shows which allocations share bytes. */
  OptionalLong address();

  /** Its handle in the vendor's API. */
  MemorySegment nativeHandle();

  /**
   * A range of this allocation, created so that the range has a native handle. The offset is a
   * multiple of {@link Context#alignment}. The part is closed before the whole, though perhaps
   * while commands use it. Closing it frees nothing.
   */
  Memory part(long offset, long bytes);

  /** Called once, when no command uses it any more. */
  @Override
  void close();
}
