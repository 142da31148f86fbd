package dev.weir.trace.file;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Splits bytes into lines, in place, as soon as each has arrived. The current line is {@code
 * bytes()[from(), to())}; a newline always follows it, and then {@link #PADDING} readable bytes.
 */
final class Lines {
  static final int PADDING = 16;

  private static final VarHandle WORD =
      MethodHandles.byteArrayViewVarHandle(long[].class, ByteOrder.LITTLE_ENDIAN);
  private static final long ONES = 0x0101_0101_0101_0101L;
  private static final int FIRST_CAPACITY = 1 << 16;

  private final InputStream in;
  private byte[] bytes = new byte[FIRST_CAPACITY + 1 + PADDING];
  private int from;
  private int to = -1;
  // bytes[filled] is a newline that is not the input's, so a search needs no bound.
  private int filled;
  private long number;
  private boolean ended;
  private boolean endedEarly;

  Lines(InputStream in) {
    this.in = in;
    bytes[0] = '\n';
  }

  /** Moves to the next line, or returns false at the end. */
  boolean advance() throws IOException, BadLine {
    from = Math.min(to + 1, filled);
    number++;
    to = findNewline(from);
    while (to == filled && !ended) {
      int searched = to - from;
      fill();
      to = findNewline(from + searched);
    }
    return from < filled;
  }

  byte[] bytes() {
    return bytes;
  }

  int from() {
    return from;
  }

  int to() {
    return to;
  }

  long number() {
    return number;
  }

  /** Whether the input ended in the current line, before its newline. */
  boolean isUnterminated() {
    return to == filled;
  }

  /** Whether the input was a gzip stream that stopped before its trailer. */
  boolean endedEarly() {
    return endedEarly;
  }

  private int findNewline(int start) {
    for (int at = start; ; at += Long.BYTES) {
      long word = (long) WORD.get(bytes, at) ^ ('\n' * ONES);
      long hits = (word - ONES) & ~word & (ONES << 7);
      if (hits != 0) {
        return at + (Long.numberOfTrailingZeros(hits) >>> 3);
      }
    }
  }

  private void fill() throws IOException, BadLine {
    int length = filled - from;
    if (length > TraceReader.MAX_LINE_BYTES) {
      throw new BadLine(
          "the line is longer than the limit of " + (TraceReader.MAX_LINE_BYTES >> 20) + " MiB");
    }
    if (from > 0) {
      System.arraycopy(bytes, from, bytes, 0, length);
      from = 0;
      filled = length;
    } else if (filled == capacity()) {
      bytes =
          Arrays.copyOf(bytes, Math.min(2 * filled, TraceReader.MAX_LINE_BYTES + 1) + 1 + PADDING);
    }
    try {
      int count = in.read(bytes, filled, capacity() - filled);
      ended = count < 0;
      filled += Math.max(count, 0);
    } catch (EOFException _) {
      ended = true;
      endedEarly = true;
    }
    bytes[filled] = '\n';
  }

  private int capacity() {
    return bytes.length - 1 - PADDING;
  }
}
