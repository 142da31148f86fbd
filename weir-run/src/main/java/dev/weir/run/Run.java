package dev.weir.run;

import dev.weir.sanitizer.CheckedTrace;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.sanitizer.Suppressions;
import dev.weir.trace.Severity;
import dev.weir.trace.process.ProcessTrace;
import dev.weir.trace.process.Rank;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs a program once, and checks the trace of each of its processes as it arrives. */
public final class Run {
  /**
   * How to watch.
   *
   * @param traceLimit the most bytes of each process's trace that are stored; all are checked
   */
  public record Options(Suppressions suppressions, @Nullable Duration timeout, long traceLimit) {}

  /**
   * What came of a run.
   *
   * @param traces one for each process that sent an event, in the order in which they connected
   * @param unreadable why each trace that could not be checked to its end could not
   * @param notes what else the user should know
   */
  public record Outcome(
      Ending ending, List<CheckedTrace> traces, List<String> unreadable, List<String> notes) {}

  private record Watched(Connection connection, CompletableFuture<Connection.Result> result) {}

  private static final long TICK_MILLIS = 50;

  /** A program that is over sooner gets only its summary, and no news ahead of it. */
  private static final Duration NEWS_DELAY = Duration.ofSeconds(5);

  private static final int MAX_NEWS = 10;

  private final Program program;
  private final RunDirectory directory;
  private final Options options;
  private final Consumer<String> news;
  private final List<Watched> watched = new ArrayList<>();
  private final BlockingQueue<String> untold = new LinkedBlockingQueue<>(MAX_NEWS);
  private int told;
  private volatile boolean interrupted;

  /**
   * Hands {@code news} a line for each of the first errors while a long program is still running.
   */
  public Run(Program program, RunDirectory directory, Options options, Consumer<String> news) {
    this.program = program;
    this.directory = directory;
    this.options = options;
    this.news = news;
  }

  /**
   * Runs until the program and every process that is tracing have ended.
   *
   * @throws IOException if the program cannot be started; the run directory is then given up
   */
  public Outcome execute() throws IOException {
    try (var socket = new TraceSocket()) {
      Process process;
      try {
        process = program.start(socket.path());
      } catch (IOException failure) {
        directory.abandon();
        throw failure;
      }
      var tree =
          new ProcessTree(
              process.toHandle(), ProcessTrace.SOCKET_VARIABLE, socket.path().toString());
      Ending.Status status = Ending.Status.INTERRUPTED;
      try {
        status = watch(process, socket);
      } finally {
        if (status != Ending.Status.EXITED) {
          tree.stop();
        }
      }
      acceptAll(socket);
      watched.forEach(each -> each.connection.hangUp());
      return outcome(new Ending(status, process.onExit().join().exitValue()));
    }
  }

  /** Stops the program, from any thread. {@link #execute} then returns what was seen until now. */
  public void interrupt() {
    interrupted = true;
  }

  private Ending.Status watch(Process process, TraceSocket socket) throws IOException {
    long start = System.nanoTime();
    var _ = process.onExit().thenRun(socket::wake);
    long ticksSinceExit = 0;
    while (true) {
      // In this order, so that a process which connected before the end is never left in the
      // backlog.
      boolean over = !process.isAlive() && watched.stream().allMatch(each -> each.result.isDone());
      if (!acceptAll(socket) && over && !interrupted) {
        return Ending.Status.EXITED;
      }
      Duration elapsed = Duration.ofNanos(System.nanoTime() - start);
      if (interrupted || (options.timeout() != null && elapsed.compareTo(options.timeout()) >= 0)) {
        return interrupted ? Ending.Status.INTERRUPTED : Ending.Status.TIMED_OUT;
      }
      if (process.isAlive() && elapsed.compareTo(NEWS_DELAY) >= 0) {
        tellNews();
      }
      if (!process.isAlive() && ++ticksSinceExit == NEWS_DELAY.toMillis() / TICK_MILLIS) {
        news.accept(
            "the program has ended, but a process that it started is still tracing; Ctrl-C stops it");
      }
      socket.pause(TICK_MILLIS);
    }
  }

  private boolean acceptAll(TraceSocket socket) throws IOException {
    int before = watched.size();
    for (SocketChannel channel = socket.accept(); channel != null; channel = socket.accept()) {
      int number = watched.size() + 1;
      var connection =
          new Connection(
              channel, directory, number, Rank.of(System.getenv()), options.traceLimit());
      var result = new CompletableFuture<Connection.Result>();
      Thread.ofPlatform()
          .daemon()
          .name("weir-trace-" + number)
          .start(
              () -> {
                try {
                  result.complete(
                      connection.check(new Sanitizer(options.suppressions(), this::sighted)));
                } catch (Throwable failure) {
                  result.completeExceptionally(failure);
                }
                socket.wake();
              });
      watched.add(new Watched(connection, result));
    }
    return watched.size() > before;
  }

  private void sighted(Finding finding) {
    if (finding.severity() == Severity.ERROR) {
      String site =
          finding.call().site().isEmpty() ? "" : " at " + finding.call().site().getFirst();
      var _ =
          untold.offer(
              "found "
                  + finding.kind()
                  + site
                  + ": "
                  + finding.message()
                  + " (details when the program ends)");
    }
  }

  private void tellNews() {
    for (; told < MAX_NEWS && !untold.isEmpty(); told++) {
      news.accept(untold.remove());
    }
  }

  private Outcome outcome(Ending ending) {
    var traces = new ArrayList<CheckedTrace>();
    var unreadable = new ArrayList<String>();
    var notes = new ArrayList<String>();
    for (int i = 0; i < watched.size(); i++) {
      try {
        Connection.Result result = watched.get(i).result.join();
        Optional.ofNullable(result.trace()).ifPresent(traces::add);
        Optional.ofNullable(result.unreadable()).ifPresent(unreadable::add);
        Optional.ofNullable(result.note()).ifPresent(notes::add);
      } catch (CompletionException failure) {
        unreadable.add(
            "the trace of process " + (i + 1) + " could not be checked: " + failure.getCause());
      }
    }
    return new Outcome(ending, traces, unreadable, notes);
  }
}
