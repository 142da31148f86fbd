package dev.weir.tensor.data;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/** Zeroed memory that may be larger than the heap. */
public final class ScratchMemory {
  /** A process can have only so many mappings, so small pieces stay on the heap. */
  private static final int MAX_HEAP_BYTES = 16 << 10;

  private static final int BUFFER_BYTES = 64 << 10;

  private ScratchMemory() {}

  /** Memory that is released when it becomes unreachable. */
  static MemorySegment allocate(long bytes) throws IOException {
    if (bytes <= MAX_HEAP_BYTES) {
      return MemorySegment.ofArray(new long[Math.ceilDiv((int) bytes, Long.BYTES)])
          .asSlice(0, bytes);
    }
    return mapTemporaryFile(Arena.ofAuto(), bytes);
  }

  /** Maps a file that has no name, and so disappears with the arena. */
  public static MemorySegment mapTemporaryFile(Arena arena, long bytes) throws IOException {
    Path file = Files.createTempFile("weir", ".scratch");
    long free = file.toFile().getUsableSpace();
    try (FileChannel channel =
        FileChannel.open(
            file,
            StandardOpenOption.READ,
            StandardOpenOption.WRITE,
            StandardOpenOption.DELETE_ON_CLOSE)) {
      if (bytes > free) {
        throw new IOException(
            "%s bytes are needed, and %s are free; set java.io.tmpdir to a larger folder"
                .formatted(bytes, free));
      }
      // Writing the zeros makes a full disk an exception here, and not a fault in a later store.
      ByteBuffer zeros = ByteBuffer.allocate(BUFFER_BYTES);
      for (long written = 0; written < bytes; ) {
        written += channel.write(zeros.clear());
      }
      return channel.map(FileChannel.MapMode.READ_WRITE, 0, bytes, arena);
    } catch (IOException failure) {
      throw new IOException(file + ": " + failure.getMessage(), failure);
    }
  }
}
