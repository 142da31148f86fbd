package dev.weir.intercept;

import dev.weir.trace.TraceEvent;
import java.io.Flushable;
import java.io.IOException;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/** A process that sends its raw API calls, which its hook translates into a trace. */
public interface RecordedProcess {
  /** The {@code source} for its trace's header. */
  String source();

  /** The operating system's id of the process. */
  long pid();

  /** Its rank, or {@code inherited} if its environment states none. */
  int rankOr(int inherited);

  /**
   * Passes on its trace, without a header, until the process ends or {@code hungUp} returns true.
   * If this throws anything, the process continues unrecorded, and never waits for Weir again.
   *
   * @param idle flushed whenever no more calls have arrived
   * @throws IOException if the process could not be recorded to its end
   */
  void follow(Consumer<TraceEvent> listener, Flushable idle, BooleanSupplier hungUp)
      throws IOException;
}
