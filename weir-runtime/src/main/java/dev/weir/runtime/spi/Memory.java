package dev.weir.runtime.spi;

import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;

/** One allocation. */
public interface Memory extends AutoCloseable {
  /** Its address, if the device has addresses. */
  OptionalLong address();

  /** What the vendor's own API calls it. */
  MemorySegment nativeHandle();

  /** Called once, when no command uses it any more. */
  @Override
  void close();
}
