package dev.weir.trace.file;

import dev.weir.trace.TraceEvent;
import java.io.Closeable;
import java.io.Flushable;
import java.io.IOException;
import java.io.OutputStream;
import tools.jackson.core.JsonGenerator;
import tools.jackson.core.ObjectWriteContext;
import tools.jackson.core.exc.JacksonIOException;
import tools.jackson.core.json.JsonFactory;

/**
 * Writes events as JSON Lines, leaving out fields that have their default values. It buffers until
 * {@link #flush}, is not thread-safe, and closes its stream when it is closed.
 */
public final class TraceWriter implements Closeable, Flushable {
  private static final JsonFactory JSON = JsonFactory.builder().rootValueSeparator("").build();

  private final JsonGenerator json;
  private final EventEncoder encoder;

  /** Writes to a stream. Pass a {@code GZIPOutputStream} for a compressed trace. */
  public TraceWriter(OutputStream out) {
    json = JSON.createGenerator(ObjectWriteContext.empty(), out);
    encoder = new EventEncoder(json);
  }

  /** Writes one line. */
  public void write(TraceEvent event) throws IOException {
    try {
      encoder.encode(event);
      json.writeRaw('\n');
    } catch (JacksonIOException failure) {
      throw failure.getCause();
    }
  }

  @Override
  public void flush() throws IOException {
    try {
      json.flush();
    } catch (JacksonIOException failure) {
      throw failure.getCause();
    }
  }

  @Override
  public void close() throws IOException {
    try {
      json.close();
    } catch (JacksonIOException failure) {
      throw failure.getCause();
    }
  }
}
