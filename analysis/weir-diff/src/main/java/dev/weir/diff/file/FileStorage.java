package dev.weir.diff.file;

import dev.weir.tensor.data.Storage;
import java.io.EOFException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** A stretch of a file, which was within that file when it was made. */
public record FileStorage(Path file, long start, long size) implements Storage {
  /** All of a file. */
  public static FileStorage of(Path file) throws IOException {
    if (Files.exists(file) && !Files.isRegularFile(file)) {
      throw new MalformedFileException(
          file, "is not a regular file; save what it gives to one first");
    }
    return new FileStorage(file, 0, Files.size(file));
  }

  /** A stretch of this one, whose place and size come from the file and so are checked. */
  public FileStorage slice(long offset, long bytes) {
    if (offset < 0 || bytes < 0 || offset > size - bytes) {
      throw new IllegalArgumentException(
          "%s bytes should lie at offset %s, but %s ends at %s; it may be cut short"
              .formatted(bytes, start + offset, file.getFileName(), start + size));
    }
    return new FileStorage(file, start + offset, bytes);
  }

  /** A copy of all of it, in little-endian order. The caller has bounded its size. */
  public ByteBuffer bytes() throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(Math.toIntExact(size)).order(ByteOrder.LITTLE_ENDIAN);
    try (FileChannel channel = FileChannel.open(file)) {
      fill(channel, 0, bytes);
    }
    return bytes.flip();
  }

  @Override
  public Reader open() throws IOException {
    return new Opened(FileChannel.open(file));
  }

  /** It has one mapping at a time. */
  private final class Opened implements Reader {
    private final FileChannel channel;
    private @Nullable Arena arena;
    private @Nullable MemorySegment whole;

    Opened(FileChannel channel) {
      this.channel = channel;
    }

    @Override
    public void read(long offset, MemorySegment into) throws IOException {
      fill(channel, offset, into.asByteBuffer());
    }

    @Override
    public MemorySegment whole() throws IOException {
      if (whole == null) {
        whole = window(0, size);
      }
      return whole;
    }

    @Override
    @SuppressWarnings("MustBeClosedChecker") // unmap() closes it.
    public MemorySegment window(long offset, long bytes) throws IOException {
      unmap();
      Arena fresh = Arena.ofConfined();
      arena = fresh;
      return MalformedFileException.in(
          file, () -> channel.map(FileChannel.MapMode.READ_ONLY, start + offset, bytes, fresh));
    }

    @Override
    public void close() throws IOException {
      try (channel) {
        unmap();
      }
    }

    private void unmap() {
      if (arena != null) {
        arena.close();
        arena = null;
        whole = null;
      }
    }
  }

  private void fill(FileChannel channel, long offset, ByteBuffer into) throws IOException {
    try {
      while (into.hasRemaining()) {
        if (channel.read(into, start + offset + into.position()) < 0) {
          throw new EOFException("it has become shorter while it was read");
        }
      }
    } catch (IOException failure) {
      throw new MalformedFileException(file, String.valueOf(failure.getMessage()));
    }
  }
}
