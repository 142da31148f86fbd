package dev.weir.trace.file;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;

/**
 * Splits bytes into lines, in place, as soon as each has arrived. The current line is {@code
 * bytes()[from(), to())}; a newline always follows it, and then {@link #PADDING} readable bytes.
 */
final class LineBuffer {
  static final int PADDING = 32;

  private static final int FIRST_CAPACITY = 1 << 16;

  private final InputStream in;
  private byte[] bytes = new byte[FIRST_CAPACITY + 1 + PADDING];
  private int from;
  private int to = -1;
  // bytes[filled] is a sentinel newline, so a search needs no bound.
  private int filled;
  private long number;
  private boolean ended;
  private boolean endedEarly;

  LineBuffer(InputStream in) {
    this.in = in;
    bytes[0] = '\n';
  }

  /** Moves to the next line, or returns false at the end. */
  boolean advance() throws IOException, MalformedLineException {
    from = nextFrom();
    number++;
    to = Swar.findNewline(bytes, from);
    while (to == filled && !ended) {
      int searched = to - from;
      fill();
      to = Swar.findNewline(bytes, from + searched);
    }
    return from < filled;
  }

  /** Where the next line starts, though it may not have arrived completely. */
  int nextFrom() {
    return Math.min(to + 1, filled);
  }

  /**
   * Moves to the next line, whose newline the caller has found. Returns false if that is the
   * sentinel, since more of the line may be still to come.
   */
  boolean advanceTo(int newline) {
    if (newline == filled) {
      return false;
    }
    from = nextFrom();
    to = newline;
    number++;
    return true;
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

  private void fill() throws IOException, MalformedLineException {
    int length = filled - from;
    if (length > TraceReader.MAX_LINE_BYTES) {
      throw new MalformedLineException(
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
