package dev.weir.intercept.opencl;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.Objects;

/**
 * One record of the layer's, read from first field to last. It is valid until the next is taken.
 */
final class RecordReader {
  private final long[] words;
  private final int end;
  private int at;

  RecordReader(long[] words, int start, int end) {
    this.words = words;
    this.end = end;
    at = start;
  }

  boolean hasMore() {
    return at < end;
  }

  long word() {
    return words[skip(1)];
  }

  int integer() {
    return (int) word();
  }

  boolean flag() {
    return word() != 0;
  }

  long[] words(int count) {
    int start = skip(count);
    return Arrays.copyOfRange(words, start, at);
  }

  /** An origin or a region: a size for each axis. */
  long[] triple() {
    return words(3);
  }

  long[] list() {
    return words(integer());
  }

  byte[] bytes() {
    int count = integer();
    long[] padded = words(Math.ceilDiv(count, Long.BYTES));
    var bytes = ByteBuffer.allocate(padded.length * Long.BYTES).order(ByteOrder.nativeOrder());
    bytes.asLongBuffer().put(padded);
    return Arrays.copyOf(bytes.array(), count);
  }

  String text() {
    return new String(bytes(), StandardCharsets.UTF_8);
  }

  private int skip(int count) {
    int start = Objects.checkFromIndexSize(at, count, end);
    at += count;
    return start;
  }
}
