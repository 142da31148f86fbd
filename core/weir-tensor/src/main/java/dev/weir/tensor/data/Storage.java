package dev.weir.tensor.data;

import java.io.Closeable;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** Bytes that tensors view. It holds nothing open; a failure to read it names its file. */
public interface Storage {
  /** Reads the bytes, for one thread. */
  interface Reader extends Closeable {
    /** Fills a native segment with the bytes from an offset on. */
    void read(long offset, MemorySegment into) throws IOException;

    /** All the bytes, for reading in any order, until this is closed. */
    MemorySegment whole() throws IOException;

    /**
     * Some bytes as native memory, with no copy, until the next call; or null if that cannot be.
     */
    default @Nullable MemorySegment window(long offset, long bytes) throws IOException {
      return null;
    }
  }

  /** How many bytes it has. */
  long size();

  /** Whether starting in the middle costs no more than starting at the front. */
  default boolean seeks() {
    return true;
  }

  /** A new reader, for the caller to close. */
  Reader open() throws IOException;
}
