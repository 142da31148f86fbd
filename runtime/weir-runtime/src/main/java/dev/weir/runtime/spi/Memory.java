package dev.weir.runtime.spi;

import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;

/** One allocation. */
public interface Memory extends AutoCloseable {
  /** Its address, or a made-up one that tells which allocations share bytes. */
  OptionalLong address();

  /** What the vendor's own API calls it. */
  MemorySegment nativeHandle();

  /**
   * Some of its bytes, from a multiple of {@link Context#alignment} on, for the sake of their
   * native handle. The part is closed before the whole, though perhaps while commands use it, and
   * frees nothing.
   */
  Memory part(long offset, long bytes);

  /** Called once, when no command uses it any more. */
  @Override
  void close();
}
