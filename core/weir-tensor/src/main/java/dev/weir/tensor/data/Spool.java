package dev.weir.tensor.data;

import java.io.Closeable;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import org.jspecify.annotations.Nullable;

/**
 * Gives random access to a storage that can only be read forward, by copying it to an unlinked
 * temporary file and mapping that.
 */
public final class Spool implements Closeable {
  private static final int BUFFER_BYTES = 64 << 10;

  @SuppressWarnings("MustBeClosedChecker") // close() closes it.
  private final Arena arena = Arena.ofConfined();

  private @Nullable MemorySegment whole;

  /** Creates a spool, which uses no disk space until it is first needed. */
  public Spool() {}

  /** All the reader's bytes, which are copied on the first call. */
  public MemorySegment contents(Storage.Reader reader, long size) throws IOException {
    if (whole == null) {
      Path file = Files.createTempFile("weir", ".spool");
      try (FileChannel channel =
          FileChannel.open(
              file,
              StandardOpenOption.READ,
              StandardOpenOption.WRITE,
              StandardOpenOption.DELETE_ON_CLOSE)) {
        MemorySegment buffer = arena.allocate(BUFFER_BYTES);
        for (long at = 0; at < size; at += BUFFER_BYTES) {
          MemorySegment piece = buffer.asSlice(0, Math.min(BUFFER_BYTES, size - at));
          reader.read(at, piece);
          write(piece.asByteBuffer(), channel, file);
        }
        whole = channel.map(FileChannel.MapMode.READ_ONLY, 0, size, arena);
      }
    }
    return whole;
  }

  @Override
  public void close() {
    arena.close();
  }

  private static void write(ByteBuffer bytes, FileChannel channel, Path file) throws IOException {
    try {
      while (bytes.hasRemaining()) {
        channel.write(bytes);
      }
    } catch (IOException failure) {
      throw new IOException(file + ": " + failure.getMessage(), failure);
    }
  }
}
