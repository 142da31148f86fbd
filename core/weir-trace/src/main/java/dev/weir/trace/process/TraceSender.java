package dev.weir.trace.process;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.file.RunLayout;
import dev.weir.trace.Fault;
import dev.weir.trace.Origin;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.file.TraceWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * Sends a process's events to {@code weir run}. It flushes each one, so that a kill loses nothing
 * that the program has done. After losing an event it sends no more, so a trace with a gap has no
 * {@code exit} and is never taken for complete.
 */
final class TraceSender implements Consumer<TraceEvent> {
  private final TraceWriter writer;
  private boolean broken;

  TraceSender(OutputStream out) {
    writer = new TraceWriter(out);
  }

  /**
   * Connects and sends the header. If it cannot, it stores a warning in the run directory, since
   * the other processes' traces would otherwise be taken for the whole run.
   *
   * @param run the run directory, or empty if there is none
   */
  static Optional<TraceSender> connect(String socket, String run, TraceEvent.Header header) {
    try {
      var sender = new TraceSender(RingOutput.connect(Path.of(socket)));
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
    // The flag stays set whatever is thrown, such as an OutOfMemoryError.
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
      Path folder = RunLayout.rankFolder(Path.of(run), Objects.requireNonNull(header.rank()));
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
