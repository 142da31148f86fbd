package dev.weir.tensor.data;

import java.io.Closeable;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/**
 * The bytes behind one or more tensors. A storage holds no open resource, and a failure to read it
 * names its file.
 */
public interface Storage {
  /** An open storage. Not thread-safe. */
  interface Reader extends Closeable {
    /** Fills a native segment with the bytes from an offset on. */
    void read(long offset, MemorySegment into) throws IOException;

    /** All the bytes, for random access. Valid until the reader is closed. */
    MemorySegment whole() throws IOException;

    /**
     * A range of the bytes as native memory, with no copy, valid until the next call. Returns null
     * if that is not supported.
     */
    default @Nullable MemorySegment window(long offset, long bytes) throws IOException {
      return null;
    }
  }

  /** How many bytes it has. */
  long size();

  /** Whether reading can start in the middle at no extra cost. */
  default boolean isSeekable() {
    return true;
  }

  /** Whether each reader must first copy all the bytes, to read them in another order. */
  default boolean isCopiedToReorder() {
    return false;
  }

  /** Whether only one thread may read it, as for a program's own confined memory. */
  default boolean isConfined() {
    return false;
  }

  /** A new reader, for the caller to close. */
  Reader open() throws IOException;
}
