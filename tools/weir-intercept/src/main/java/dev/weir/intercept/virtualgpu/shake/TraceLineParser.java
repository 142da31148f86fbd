package dev.weir.intercept.virtualgpu.shake;

import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import dev.weir.trace.file.TraceReader;
import java.io.ByteArrayInputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;

/** Parses a trace that arrives a few lines at a time, with one reader and so with one buffer. */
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

  /** Takes one event from each line that ends in a newline, so that the reader never runs dry. */
  List<TraceEvent> parse(byte[] lines) {
    input.refill(lines);
    var events = new ArrayList<TraceEvent>();
    try {
      for (byte each : lines) {
        if (each == '\n') {
          events.add(Objects.requireNonNull(reader.next()));
        }
      }
    } catch (TraceException malformed) {
      throw new IllegalArgumentException(malformed.getMessage(), malformed);
    }
    return events;
  }
}
