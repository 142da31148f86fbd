package dev.weir.trace.file;

import dev.weir.trace.TraceEvent;
import java.io.Closeable;
import java.io.Flushable;
import java.io.IOException;
import java.io.OutputStream;

/**
 * Writes events as JSON Lines, leaving out fields that have their default values. It buffers until
 * {@link #flush}, is not thread-safe, and closes its stream when it is closed.
 */
public final class TraceWriter implements Closeable, Flushable {
  /** Lines are passed on once they fill this much, even without a flush. */
  private static final int DRAIN_BYTES = 8_000;

  private final OutputStream out;
  private final JsonOutput json = new JsonOutput();
  private final EventEncoder encoder = new EventEncoder(json);
  private boolean closed;

  /** Writes to a stream. Pass a {@code GZIPOutputStream} for a compressed trace. */
  public TraceWriter(OutputStream out) {
    this.out = out;
  }

  /** Writes one line. */
  public void write(TraceEvent event) throws IOException {
    int wholeLines = json.size();
    try {
      encoder.encode(event);
      json.endLine();
    } catch (RuntimeException | Error failure) {
      json.truncate(wholeLines);
      throw failure;
    }
    if (json.size() >= DRAIN_BYTES) {
      json.drainTo(out);
    }
  }

  @Override
  public void flush() throws IOException {
    json.drainTo(out);
    out.flush();
  }

  @Override
  public void close() throws IOException {
    if (!closed) {
      closed = true;
      try (out) {
        json.drainTo(out);
      }
    }
  }
}
