package dev.weir.diff.file.zip;

import dev.weir.diff.file.FileStorage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.NonWritableChannelException;
import java.nio.channels.SeekableByteChannel;

/** Shows a range of a file to the zip library as if it were a file of its own. */
final class SliceChannel implements SeekableByteChannel {
  private final FileStorage slice;
  private final FileChannel channel;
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
    int most = (int) Math.min(into.remaining(), slice.size() - position);
    int count = channel.read(into.slice(into.position(), most), slice.start() + position);
    if (count > 0) {
      into.position(into.position() + count);
      position += count;
    }
    return count;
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
