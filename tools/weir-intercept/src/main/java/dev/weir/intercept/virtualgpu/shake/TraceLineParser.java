package dev.weir.intercept.virtualgpu.shake;

import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import dev.weir.trace.file.TraceReader;
import java.io.ByteArrayInputStream;
import java.util.Objects;

/** Parses a trace that arrives a line at a time, with one reader and so with one buffer. */
final class TraceLineParser {
  private static final class RefillableInput extends ByteArrayInputStream {
    RefillableInput() {
      super(new byte[0]);
    }

    synchronized void refill(byte[] bytes) {
      buf = bytes;
      pos = 0;
      count = bytes.length;
    }
  }

  private final RefillableInput input = new RefillableInput();
  private final TraceReader reader = new TraceReader(input, "the PyTorch hook's trace");

  /** The line must end in a newline, so that the reader does not ask for more. */
  TraceEvent parse(byte[] line) {
    input.refill(line);
    try {
      return Objects.requireNonNull(reader.next());
    } catch (TraceException malformed) {
      throw new IllegalArgumentException(malformed.getMessage(), malformed);
    }
  }
}
