package dev.weir.intercept;

import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.RankStack;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;

/**
 * A {@link Hook} as it is attached to one run. The launcher calls the methods in the order in which
 * they are declared. {@link #accept} is called on each connection's own thread, and the others on
 * the thread that started the run.
 */
public interface Attachment extends Closeable {
  /** Opens a connection over which the launcher takes one more trace. */
  @FunctionalInterface
  interface TraceConnector {
    /** The caller writes a whole trace to the stream, and closes it. */
    OutputStream connect() throws IOException;
  }

  /** Sends a signal, by its number, to a process. */
  @FunctionalInterface
  interface SignalSender {
    /** Returns whether it was sent. */
    boolean send(long pid, int signal);
  }

  /**
   * Changes the environment of a process that is about to start, so that it loads the producer. It
   * is called once for each rank. An outer {@code weir run} may have set the same variables.
   *
   * @param socket where the process sends its trace; its folder is private and lasts for the run
   */
  void configure(Map<String, String> environment, Path socket) throws IOException;

  /**
   * Takes over a connection whose first line is this hook's greeting. A connection that no hook
   * takes is read as a trace, so a producer that sends trace events itself needs nothing here.
   */
  default Optional<RecordedProcess> accept(byte[] firstLine, SocketChannel channel) {
    return Optional.empty();
  }

  /**
   * Asks the processes that are running where they are, and waits briefly for their answers. It is
   * called only just before they are stopped.
   */
  default void requestStacks(SignalSender signals) {}

  /** Where the ranks were, as they answered or as they recorded on their way out. */
  default List<RankStack> stacks() {
    return List.of();
  }

  /**
   * Sends any trace that no process could send for itself. The program has ended.
   *
   * @throws IOException with a complete message for the user; the run then counts as unreadable
   */
  default void sendFinalTraces(TraceConnector launcher) throws IOException {}

  /** The true rank of a trace's process, if that became known only after the trace had begun. */
  default OptionalInt lateRank(CheckedTrace trace) throws IOException {
    return OptionalInt.empty();
  }

  /** Why no trace of the run shows any work, if this hook knows a reason. */
  default Optional<String> whyNothingWasSeen(List<CheckedTrace> traces) {
    return Optional.empty();
  }

  /**
   * The warnings and notes that only this hook can give.
   *
   * @param traces all those of the run, from every producer
   * @param succeeded whether the program ended by itself with the exit code 0
   */
  default HookDiagnostics diagnose(List<CheckedTrace> traces, boolean succeeded) {
    return HookDiagnostics.NONE;
  }

  @Override
  default void close() throws IOException {}
}
