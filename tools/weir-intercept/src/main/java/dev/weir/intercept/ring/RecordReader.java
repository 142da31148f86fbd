package dev.weir.intercept.ring;

import java.io.ByteArrayInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Objects;

/**
 * Reads the fields of one record, from first to last, as {@code record.c} writes them. It is valid
 * until the next record is read.
 */
public final class RecordReader {
  private final long[] words;
  private final int end;
  private int position;

  /** Reads the words from {@code start} up to {@code end}. */
  public RecordReader(long[] words, int start, int end) {
    this.words = words;
    this.end = end;
    position = start;
  }

  public boolean hasMore() {
    return position < end;
  }

  /** A number, a handle or an address. */
  public long word() {
    return words[skip(1)];
  }

  /** A 32-bit number, which takes a whole word. */
  public int integer() {
    return (int) word();
  }

  /** Whether the next word is not 0. */
  public boolean flag() {
    return word() != 0;
  }

  /** A known number of words. */
  public long[] words(int count) {
    int start = skip(count);
    return Arrays.copyOfRange(words, start, position);
  }

  /** An origin or a region: a size for each axis. */
  public long[] triple() {
    return words(3);
  }

  /** A length, and then that many words. */
  public long[] list() {
    return words(integer());
  }

  /** A length, and then that many bytes, padded to a word. */
  public byte[] bytes() {
    int count = integer();
    long[] padded = words(Math.ceilDiv(count, Long.BYTES));
    var bytes = ByteBuffer.allocate(padded.length * Long.BYTES).order(ByteOrder.nativeOrder());
    bytes.asLongBuffer().put(padded);
    return Arrays.copyOf(bytes.array(), count);
  }

  /** The same, as UTF-8. */
  public String text() {
    return new String(bytes(), StandardCharsets.UTF_8);
  }

  /** The same, in the modified UTF-8 in which a JVM gives names. */
  public String modifiedUtf8() {
    byte[] text = bytes();
    var prefixed =
        ByteBuffer.allocate(Short.BYTES + text.length).putShort((short) text.length).put(text);
    try {
      return new DataInputStream(new ByteArrayInputStream(prefixed.array())).readUTF();
    } catch (IOException _) {
      return new String(text, StandardCharsets.UTF_8);
    }
  }

  private int skip(int count) {
    int start = Objects.checkFromIndexSize(position, count, end);
    position += count;
    return start;
  }
}
