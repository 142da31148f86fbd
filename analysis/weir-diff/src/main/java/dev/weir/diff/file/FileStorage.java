package dev.weir.diff.file;

import dev.weir.tensor.data.Storage;
import java.io.EOFException;
import java.io.IOException;
import java.io.InterruptedIOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.ClosedByInterruptException;
import java.nio.channels.FileChannel;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A byte range of a file. The range was within the file when it was created.
 *
 * @param earlierWrites what {@link ReplacedFiles#writes} gave then
 */
public record FileStorage(Path file, long earlierWrites, long start, long size) implements Storage {
  /** The whole of a regular file. */
  public static FileStorage of(Path file) throws IOException {
    if (Files.exists(file) && !Files.isRegularFile(file)) {
      throw new MalformedFileException(
          file, "is not a regular file; save what it gives to one first");
    }
    return new FileStorage(file, ReplacedFiles.writes(), 0, Files.size(file));
  }

  /** A subrange. The bounds are checked, because they usually come from the file itself. */
  public FileStorage slice(long offset, long bytes) {
    if (offset < 0 || bytes < 0 || offset > size - bytes) {
      throw new IllegalArgumentException(
          "%s bytes should lie at offset %s, but %s ends at %s; it may be cut short"
              .formatted(bytes, start + offset, file.getFileName(), start + size));
    }
    return new FileStorage(file, earlierWrites, start + offset, bytes);
  }

  /** Copies the range into a little-endian buffer. The caller must have limited its size. */
  public ByteBuffer bytes() throws IOException {
    ByteBuffer bytes = ByteBuffer.allocate(Math.toIntExact(size)).order(ByteOrder.LITTLE_ENDIAN);
    try (FileChannel channel = openChannel()) {
      fill(channel, 0, bytes);
    }
    return bytes.flip();
  }

  /** At most this many of the first bytes, one per char. */
  public String head(int bytes) throws IOException {
    return new String(slice(0, Math.min(bytes, size)).bytes().array(), StandardCharsets.ISO_8859_1);
  }

  /** The parts of this range that none of some subranges covers, in order. */
  public List<FileStorage> without(Collection<FileStorage> used) {
    var gaps = new ArrayList<FileStorage>();
    long end = start;
    for (FileStorage part :
        used.stream().sorted(Comparator.comparingLong(FileStorage::start)).toList()) {
      if (part.start > end) {
        gaps.add(new FileStorage(file, earlierWrites, end, part.start - end));
      }
      end = Math.max(end, part.start + part.size);
    }
    if (end < start + size) {
      gaps.add(new FileStorage(file, earlierWrites, end, start + size - end));
    }
    return gaps;
  }

  /** Whether the range holds only the zeros that could align something to this many bytes. */
  public boolean isPadding(int alignment) throws IOException {
    return size < alignment && bytes().equals(ByteBuffer.allocate((int) size));
  }

  @Override
  public Reader open() throws IOException {
    return new ChannelReader(openChannel());
  }

  /** Reads through a file channel, with at most one memory mapping at a time. */
  private final class ChannelReader implements Reader {
    private final FileChannel channel;
    private @Nullable Arena arena;
    private @Nullable MemorySegment whole;

    ChannelReader(FileChannel channel) {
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
      return MalformedFileException.whileReading(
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

  /** The check comes last, since an open channel keeps its file whatever happens next. */
  private FileChannel openChannel() throws IOException {
    FileChannel channel = FileChannel.open(file);
    try {
      if (ReplacedFiles.isWrittenAfter(file, earlierWrites)) {
        throw new MalformedFileException(
            file, "was replaced after this tensor was taken from it; read the file again");
      }
      return channel;
    } catch (IOException failure) {
      channel.close();
      throw failure;
    }
  }

  private void fill(FileChannel channel, long offset, ByteBuffer into) throws IOException {
    try {
      while (into.hasRemaining()) {
        if (channel.read(into, start + offset + into.position()) < 0) {
          throw new EOFException("it has become shorter while it was read");
        }
      }
    } catch (ClosedByInterruptException _) {
      throw new InterruptedIOException(file + ": the thread was interrupted while it read this");
    } catch (IOException failure) {
      throw new MalformedFileException(file, String.valueOf(failure.getMessage()));
    }
  }
}
