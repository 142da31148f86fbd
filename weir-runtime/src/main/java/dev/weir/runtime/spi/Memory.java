package dev.weir.runtime.spi;

import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;

/** One allocation. */
public interface Memory extends AutoCloseable {
  /** Its address, if the device has addresses. */
  OptionalLong address();

  /** What the vendor's own API calls it. */
  MemorySegment nativeHandle();

  /**
   * What the vendor's API would call some of its bytes, from a multiple of {@link
   * Context#alignment} on. The handle is valid for as long as the whole is.
   */
  MemorySegment nativeHandle(long offset, long bytes);

  /** Called once, when no command uses it any more. */
  @Override
  void close();
}
