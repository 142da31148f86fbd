package dev.weir.trace.process;

import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.weir.base.file.PrivateFiles;
import java.io.IOException;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * One end of a queue of bytes in a file that two processes map. One writes and the other reads.
 * Neither makes a system call, and what has been written outlives the writer.
 *
 * <p>The file holds the counts of all the bytes written and read, and then the bytes. Each count is
 * changed by one side only, after the bytes that it covers have been copied, and {@code read <=
 * written <= read + CAPACITY}. The sides may be of different releases, so a change to this layout
 * needs a new {@link #FOLDER_SUFFIX}.
 */
final class ByteRing {
  /** Added to a socket's path, it names the folder that holds the rings of its connections. */
  static final String FOLDER_SUFFIX = ".rings1";

  /** About what a socket buffers, and small enough to stay in the processor's cache. */
  static final int CAPACITY = 256 << 10;

  // Offsets in the file. They are apart, so that the sides do not contend for a cache line.
  private static final int WRITTEN = 0;
  private static final int CONSUMED = 128;
  private static final int READER_GONE = 256;
  private static final int DATA = 384;

  private static final VarHandle WORD =
      MethodHandles.byteBufferViewVarHandle(long[].class, ByteOrder.nativeOrder());

  private final ByteBuffer memory;

  // This side's own count is exact. The other is as last seen, and so never too large.
  private long written;
  private long consumed;

  private ByteRing(ByteBuffer memory) {
    this.memory = memory;
  }

  /**
   * Creates and maps an empty ring. The file gets its name last, so a writer never finds a ring
   * that has no reader. Every byte is written first, so a full disk fails here and not at a later
   * access to the memory.
   */
  static ByteRing create(Path file) throws IOException {
    Path draft = PrivateFiles.createEmpty(file.resolveSibling(file.getFileName() + ".partial"));
    try {
      Files.write(draft, new byte[DATA + CAPACITY]);
      ByteRing ring = map(draft);
      Files.move(draft, file);
      return ring;
    } catch (IOException failure) {
      Files.deleteIfExists(draft);
      throw failure;
    }
  }

  /** Maps a ring's file until the ring is garbage collected. */
  static ByteRing map(Path file) throws IOException {
    try (var channel = FileChannel.open(file, READ, WRITE)) {
      return new ByteRing(channel.map(FileChannel.MapMode.READ_WRITE, 0, DATA + CAPACITY));
    }
  }

  /** Writes all of these bytes, or none if there is no room for them all. */
  boolean offer(byte[] bytes, int offset, int length) {
    if (written + length - consumed > CAPACITY) {
      consumed = (long) WORD.getAcquire(memory, CONSUMED);
      if (written + length - consumed > CAPACITY) {
        return false;
      }
    }
    int at = (int) (written % CAPACITY);
    int beforeWrap = Math.min(length, CAPACITY - at);
    memory.put(DATA + at, bytes, offset, beforeWrap);
    if (beforeWrap < length) {
      memory.put(DATA, bytes, offset + beforeWrap, length - beforeWrap);
    }
    written += length;
    WORD.setRelease(memory, WRITTEN, written);
    return true;
  }

  /** Whether there is nothing to read. */
  boolean isEmpty() {
    return consumed == (long) WORD.getAcquire(memory, WRITTEN);
  }

  /** Reads up to {@code length} bytes, and returns how many. It does not wait. */
  int poll(byte[] bytes, int offset, int length) {
    written = (long) WORD.getAcquire(memory, WRITTEN);
    int at = (int) (consumed % CAPACITY);
    int count = (int) Math.min(written - consumed, Math.min(length, CAPACITY - at));
    memory.get(DATA + at, bytes, offset, count);
    consumed += count;
    WORD.setRelease(memory, CONSUMED, consumed);
    return count;
  }

  void markReaderGone() {
    WORD.setRelease(memory, READER_GONE, 1L);
  }

  boolean isReaderGone() {
    return (long) WORD.getAcquire(memory, READER_GONE) != 0;
  }
}
