package dev.weir.trace.file;

import java.io.EOFException;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PushbackInputStream;
import java.util.Arrays;
import java.util.zip.GZIPInputStream;
import java.util.zip.ZipException;

/**
 * A gzip stream that accounts for every byte. The JDK's ends silently where a member is followed by
 * anything but a whole header, so the first part of a damaged trace would pass for all of it.
 */
final class StrictGzipInputStream extends GZIPInputStream {
  private static final byte[] MAGIC = {0x1F, (byte) 0x8B};
  private static final int TRAILER_BYTES = 8;

  private final CountingInputStream source;
  private long countAtFill;

  private StrictGzipInputStream(CountingInputStream source) throws IOException {
    super(source, 1 << 16);
    this.source = source;
  }

  /** Decompresses a stream that starts with gzip's magic number, and leaves any other as it is. */
  static InputStream decompressIfGzip(InputStream raw) throws IOException {
    var in = new PushbackInputStream(raw, MAGIC.length);
    byte[] head = in.readNBytes(MAGIC.length);
    in.unread(head);
    return Arrays.equals(head, MAGIC) ? new StrictGzipInputStream(new CountingInputStream(in)) : in;
  }

  @Override
  protected void fill() throws IOException {
    super.fill();
    countAtFill = source.count;
  }

  @Override
  public int read(byte[] into, int offset, int length) throws IOException {
    int count = super.read(into, offset, length);
    if (count < 0 && inf.getRemaining() + source.count - countAtFill > TRAILER_BYTES) {
      throw source.ended
          ? new EOFException()
          : new ZipException("what follows its last whole part is not gzip");
    }
    return count;
  }

  private static final class CountingInputStream extends FilterInputStream {
    long count;
    boolean ended;

    CountingInputStream(InputStream in) {
      super(in);
    }

    @Override
    public int read() throws IOException {
      byte[] one = new byte[1];
      return read(one, 0, 1) < 0 ? -1 : one[0] & 0xFF;
    }

    @Override
    public int read(byte[] into, int offset, int length) throws IOException {
      int read = in.read(into, offset, length);
      ended |= read < 0;
      count += Math.max(read, 0);
      return read;
    }

    /** Never zero, or gzip would stop at the end of a member while a pipe is still filling. */
    @Override
    public int available() {
      return 1;
    }
  }
}
