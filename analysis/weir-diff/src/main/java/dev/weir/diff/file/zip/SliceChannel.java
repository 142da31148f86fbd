package dev.weir.diff.file.zip;

import dev.weir.diff.file.FileStorage;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.NonWritableChannelException;
import java.nio.channels.SeekableByteChannel;

/**
 * Shows a range of a file as if it were a file of its own. It is buffered, because the zip library
 * reads a field at a time, and a distributed checkpoint has an archive for every chunk.
 */
final class SliceChannel implements SeekableByteChannel {
  private static final int PAGE_BYTES = 4096;

  private final FileStorage slice;
  private final FileChannel channel;
  private final ByteBuffer page = ByteBuffer.allocate(PAGE_BYTES);
  private long pageStart = -1;
  private long position;

  SliceChannel(FileStorage slice) throws IOException {
    this.slice = slice;
    channel = FileChannel.open(slice.file());
  }

  @Override
  public int read(ByteBuffer into) throws IOException {
    if (position >= slice.size()) {
      return -1;
    }
    int inPage = (int) (position % PAGE_BYTES);
    if (pageStart != position - inPage) {
      load(position - inPage);
    }
    int count = Math.min(into.remaining(), page.limit() - inPage);
    into.put(page.array(), inPage, count);
    position += count;
    return count;
  }

  private void load(long start) throws IOException {
    page.clear().limit((int) Math.min(PAGE_BYTES, slice.size() - start));
    while (page.hasRemaining()) {
      if (channel.read(page, slice.start() + start + page.position()) < 0) {
        throw new EOFException("it has become shorter while it was read");
      }
    }
    pageStart = start;
  }

  @Override
  public long position() {
    return position;
  }

  @Override
  public SeekableByteChannel position(long next) {
    if (next < 0) {
      throw new IllegalArgumentException("an offset is negative");
    }
    position = next;
    return this;
  }

  @Override
  public long size() {
    return slice.size();
  }

  @Override
  public int write(ByteBuffer from) {
    throw new NonWritableChannelException();
  }

  @Override
  public SeekableByteChannel truncate(long size) {
    throw new NonWritableChannelException();
  }

  @Override
  public boolean isOpen() {
    return channel.isOpen();
  }

  @Override
  public void close() throws IOException {
    channel.close();
  }
}
