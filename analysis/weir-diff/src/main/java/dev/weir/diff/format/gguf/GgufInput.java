package dev.weir.diff.format.gguf;

import dev.weir.diff.file.FileStorage;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.function.Consumer;

/** Reads the numbers and strings of a GGUF header forward, through a buffer of a fixed size. */
final class GgufInput {
  /** "GGUF", as a little-endian number. */
  private static final int MAGIC = 0x46554747;

  private static final int BUFFER_BYTES = 256 << 10;

  /** The format's own limit for a key. */
  private static final int MAX_NAME_BYTES = 65_535;

  private final FileStorage file;
  private ByteOrder order = ByteOrder.LITTLE_ENDIAN;
  private int countBytes = Long.BYTES;
  private ByteBuffer buffer = ByteBuffer.allocate(0);
  private long bufferStart;

  /** Reads the magic number and the version, which say how all else is written. */
  GgufInput(FileStorage file) throws IOException {
    this.file = file;
    if (unsigned(Integer.BYTES) != MAGIC) {
      throw new IllegalArgumentException("does not start as a GGUF file does");
    }
    int version = (int) unsigned(Integer.BYTES);
    // Nothing else marks a big-endian file.
    if ((version & 0xFFFF) == 0) {
      order = ByteOrder.BIG_ENDIAN;
      version = Integer.reverseBytes(version);
    }
    if (version < 1 || version > 3) {
      throw new IllegalArgumentException(
          "has GGUF version %s, and Weir reads versions 1 to 3"
              .formatted(Integer.toUnsignedString(version)));
    }
    if (version == 1) {
      countBytes = Integer.BYTES;
    }
  }

  ByteOrder order() {
    return order;
  }

  long position() {
    return bufferStart + buffer.position();
  }

  /** An integer of 1, 2, 4 or 8 bytes. */
  long unsigned(int bytes) throws IOException {
    require(bytes);
    buffer.order(order);
    return switch (bytes) {
      case Byte.BYTES -> Byte.toUnsignedLong(buffer.get());
      case Short.BYTES -> Short.toUnsignedLong(buffer.getShort());
      case Integer.BYTES -> Integer.toUnsignedLong(buffer.getInt());
      default -> buffer.getLong();
    };
  }

  /** The size of an axis. */
  long size() throws IOException {
    return unsigned(countBytes);
  }

  /** A number of things that follow, each of which takes at least a byte. */
  long count(String things) throws IOException {
    long count = size();
    long left = file.size() - position();
    if (count < 0 || count > left) {
      throw new IllegalArgumentException(
          "claims %s %s, and only %s bytes follow; the file may be cut short"
              .formatted(Long.toUnsignedString(count), things, left));
    }
    return count;
  }

  /** A key, or the name of a tensor. */
  String name() throws IOException {
    long bytes = count("bytes for a name");
    if (bytes > MAX_NAME_BYTES) {
      throw new IllegalArgumentException(
          "has a name of %s bytes, and the most is %s".formatted(bytes, MAX_NAME_BYTES));
    }
    require((int) bytes);
    byte[] text = new byte[(int) bytes];
    buffer.get(text);
    return new String(text, StandardCharsets.UTF_8);
  }

  /** Passes on the next bytes in pieces, of which only the last may be short. */
  void transfer(long bytes, Consumer<ByteBuffer> sink) throws IOException {
    for (long left = bytes; left > 0; left -= BUFFER_BYTES) {
      int piece = (int) Math.min(left, BUFFER_BYTES);
      require(piece);
      sink.accept(buffer.slice(buffer.position(), piece));
      buffer.position(buffer.position() + piece);
    }
  }

  private void require(int bytes) throws IOException {
    if (buffer.remaining() < bytes) {
      long start = position();
      long left = file.size() - start;
      if (left < bytes) {
        throw new IllegalArgumentException(
            "ends at byte %s, within its header; the file may be cut short".formatted(file.size()));
      }
      buffer = file.slice(start, Math.min(left, BUFFER_BYTES)).bytes();
      bufferStart = start;
    }
  }
}
