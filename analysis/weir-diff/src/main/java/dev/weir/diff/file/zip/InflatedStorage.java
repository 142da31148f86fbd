package dev.weir.diff.file.zip;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.weir.diff.file.MalformedFileException;
import dev.weir.tensor.data.Spool;
import dev.weir.tensor.data.Storage;
import java.io.IOException;
import java.io.InputStream;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.zip.CRC32;
import java.util.zip.CheckedInputStream;

/** A deflated zip member, from an offset to its end. Each reader inflates it again. */
record InflatedStorage(ZipReader.ZipMember member, long start) implements Storage {
  private static final int BUFFER_BYTES = 64 << 10;

  @Override
  public long size() {
    return member.size() - start;
  }

  @Override
  public boolean isSeekable() {
    return false;
  }

  @Override
  public Reader open() throws IOException {
    return new InflatingReader();
  }

  /** Reads forward only. */
  private final class InflatingReader implements Reader {
    private final Path file = member.stored().file();
    private final byte[] buffer = new byte[BUFFER_BYTES];

    private final Spool spool = new Spool();
    private final CheckedInputStream in = new CheckedInputStream(member.open(), new CRC32());
    private long position = -start;

    InflatingReader() throws IOException {}

    @Override
    public void read(long offset, MemorySegment into) throws IOException {
      while (position < offset) {
        var _ = next(in, offset - position);
      }
      for (long at = 0; at < into.byteSize(); ) {
        int count = next(in, into.byteSize() - at);
        MemorySegment.copy(buffer, 0, into, JAVA_BYTE, at, count);
        at += count;
      }
      if (position == size() && (int) in.getChecksum().getValue() != member.crc()) {
        throw new MalformedFileException(
            file, "`" + member.name() + "` is damaged: its checksum does not match");
      }
    }

    @Override
    public MemorySegment whole() throws IOException {
      return spool.contents(this, size());
    }

    @Override
    public void close() throws IOException {
      try (spool) {
        in.close();
      }
    }

    private int next(InputStream from, long most) throws IOException {
      int count;
      try {
        count = from.read(buffer, 0, (int) Math.min(most, buffer.length));
      } catch (IOException failure) {
        throw new MalformedFileException(
            file, "`" + member.name() + "` is damaged: " + failure.getMessage());
      }
      if (count < 0) {
        throw new MalformedFileException(
            file, "`" + member.name() + "` is shorter than its stated size");
      }
      position += count;
      return count;
    }
  }
}
