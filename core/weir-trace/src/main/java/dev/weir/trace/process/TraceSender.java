package dev.weir.trace.process;

import dev.weir.base.file.PrivateFiles;
import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Sends a process's events to {@code weir run}. It flushes each, so that a kill loses nothing that
 * the program has done. Once one is lost it sends no more, so a trace with a gap has no {@code
 * exit}, and never passes for complete.
 */
final class TraceSender implements Consumer<TraceEvent> {
  private final TraceWriter writer;
  private boolean broken;

  TraceSender(OutputStream out) {
    writer = new TraceWriter(out);
  }

  /**
   * Connects and sends the header. If it cannot, it says so in the run's directory, where the other
   * processes' traces would otherwise pass for the whole run.
   *
   * @param run that directory, or empty if there is none
   */
  static Optional<TraceSender> connect(String socket, String run, TraceEvent.Header header) {
    try {
      var sender = new TraceSender(SocketOutput.connect(Path.of(socket)));
      sender.send(header);
      return Optional.of(sender);
    } catch (IOException | InvalidPathException failure) {
      warnUnchecked(failure);
      if (!run.isEmpty()) {
        storeWarning(run, header, failure);
      }
      return Optional.empty();
    }
  }

  @Override
  public void accept(TraceEvent event) {
    if (broken) {
      return;
    }
    // It stays set whatever is thrown, as when the program has filled the heap.
    broken = true;
    try {
      send(event);
      broken = false;
    } catch (IOException | RuntimeException failure) {
      warnUnchecked(failure);
    }
  }

  private void send(TraceEvent event) throws IOException {
    writer.write(event);
    writer.flush();
  }

  private static void storeWarning(String run, TraceEvent.Header header, Exception cause) {
    String message =
        "process %s could not reach `weir run` (%s), so none of its work was checked"
            .formatted(header.pid(), cause.getMessage());
    try {
      Path folder = Path.of(run, "rank" + header.rank());
      PrivateFiles.createFolders(folder);
      Path file = folder.resolve("unreachable-" + header.pid() + ".jsonl");
      try (var stored = new TraceWriter(PrivateFiles.create(file))) {
        stored.write(header);
        stored.write(
            new TraceEvent.Report(
                Fault.NOT_MODELLED, Severity.WARNING, message, null, Origin.NONE));
        stored.write(new TraceEvent.Exit(Origin.NONE));
      }
    } catch (IOException | InvalidPathException failure) {
      System.err.println("weir: nor can that be noted in " + run + " (" + failure + ")");
    }
  }

  private static void warnUnchecked(Exception failure) {
    System.err.println(
        "weir: cannot reach `weir run` ("
            + failure.getMessage()
            + "); this process goes on unchecked");
  }
}
