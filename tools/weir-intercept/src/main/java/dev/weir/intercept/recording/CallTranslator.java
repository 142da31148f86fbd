package dev.weir.intercept.recording;

import dev.weir.intercept.ring.ExitState;
import dev.weir.intercept.ring.RecordKind;
import dev.weir.intercept.ring.RecordReader;
import dev.weir.trace.TraceEvent;
import java.util.function.Consumer;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Turns the records of one process into trace events, by the rules of one API. */
public interface CallTranslator extends AutoCloseable {
  /** Creates the translator of each process. */
  @FunctionalInterface
  interface Factory {
    /**
     * Creates one that knows no object yet.
     *
     * @param gates opens a gate; null if the hook holds nothing back
     */
    CallTranslator create(long pid, Consumer<TraceEvent> listener, @Nullable LongConsumer gates);
  }

  /** Takes the next record. */
  void accept(RecordKind kind, RecordReader in);

  /** Every record that has arrived has been taken. With gates on, this comes every millisecond. */
  void tick();

  /** No record has arrived for a long time, so the process may be waiting for a gate. */
  void onStall();

  /** Ends the trace, with an exit event if the process exited. */
  void finish(ExitState exit);

  @Override
  void close();
}
