package dev.weir.sanitizer.input;

import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceException;
import dev.weir.trace.file.TraceReader;
import org.jspecify.annotations.Nullable;

/** The events of one trace, in order. Its methods mean what those of {@link TraceReader} do. */
interface EventSource {
  @Nullable TraceEvent next() throws TraceException;

  long line();

  boolean isTruncated();

  /** Reads each event when it is asked for, on the caller's thread. */
  record Direct(TraceReader reader) implements EventSource {
    @Override
    public @Nullable TraceEvent next() throws TraceException {
      return reader.next();
    }

    @Override
    public long line() {
      return reader.line();
    }

    @Override
    public boolean isTruncated() {
      return reader.isTruncated();
    }
  }
}
