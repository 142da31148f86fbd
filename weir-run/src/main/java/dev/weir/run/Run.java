package dev.weir.run;

import dev.weir.dump.writer.Settings;
import dev.weir.run.direction.Directions;
import dev.weir.run.opencl.Layer;
import dev.weir.sanitizer.CheckedTrace;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.Sanitizer;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.Severity;
import dev.weir.trace.TraceEvent;
import dev.weir.trace.process.ProcessTrace;
import dev.weir.trace.process.Rank;
import java.io.IOException;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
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
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Runs a program once, and checks the trace of each of its processes as it arrives. */
public final class Run {
  /**
   * How to watch.
   *
   * @param traceLimit the most bytes of each process's trace that are stored; all are checked
   */
  public record Options(
      Suppressions suppressions,
      @Nullable Duration timeout,
      long traceLimit,
      Layer layer,
      Settings dump) {}

  /**
   * What came of a run.
   *
   * @param traces one for each process that sent an event, in the order in which they connected
   * @param unreadable why each trace that could not be checked to its end could not
   * @param warnings why a clean verdict would say less than it seems to
   * @param notes what else the user should know
   */
  public record Outcome(
      Ending ending,
      List<CheckedTrace> traces,
      List<String> unreadable,
      List<String> warnings,
      List<String> notes) {}

  private record Watched(Connection connection, CompletableFuture<Connection.Result> result) {}

  private static final long TICK_MILLIS = 50;

  /**
   * How long a program runs before it gets news ahead of its summary, and how long a process that
   * it left behind has to start tracing.
   */
  private static final Duration PATIENCE = Duration.ofSeconds(5);

  private static final int MAX_NEWS = 10;

  private final Program program;
  private final RunDirectory directory;
  private final Options options;
  private final Consumer<String> news;
  private final List<Watched> watched = new ArrayList<>();
  private final BlockingQueue<String> untold = new LinkedBlockingQueue<>(MAX_NEWS);
  private final List<String> warnings = new ArrayList<>();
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
    try (var socket = new TraceSocket();
        var simulator = program.oclgrind == null ? null : new Oclgrind(program.oclgrind)) {
      Process process;
      try {
        process = program.start(socket.path(), directory.root(), options, simulator);
      } catch (IOException failure) {
        directory.abandon();
        throw failure;
      }
      var tree =
          new ProcessTree(
              process.toHandle(), ProcessTrace.SOCKET_VARIABLE, socket.path().toString());
      Ending.Status status = Ending.Status.INTERRUPTED;
      try {
        status = watch(process, tree, socket);
      } finally {
        if (status != Ending.Status.EXITED) {
          tree.stop();
        }
      }
      if (simulator != null && simulator.finish()) {
        // Its reports come in as one more trace, to be stored and suppressed like any other.
        try (var channel = SocketChannel.open(UnixDomainSocketAddress.of(socket.path()))) {
          acceptAll(socket);
          simulator.writeTrace(Channels.newOutputStream(channel));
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

  private Ending.Status watch(Process process, ProcessTree tree, TraceSocket socket)
      throws IOException {
    long start = System.nanoTime();
    var _ = process.onExit().thenRun(socket::wake);
    Duration busyUntil = Duration.ZERO;
    Duration aliveUntil = Duration.ZERO;
    boolean saidWaiting = false;
    while (true) {
      Duration elapsed = Duration.ofNanos(System.nanoTime() - start);
      boolean alive = process.isAlive();
      boolean busy = alive || !watched.stream().allMatch(each -> each.result.isDone());
      boolean behind =
          busy
              && !alive
              && watched.stream()
                  .allMatch(each -> each.result.isDone() || each.connection.isCatchingUp());
      boolean late = options.timeout() != null && elapsed.compareTo(options.timeout()) >= 0;
      if (interrupted || (late && (busy ? !behind : !tree.orphans().isEmpty()))) {
        return interrupted ? Ending.Status.INTERRUPTED : Ending.Status.TIMED_OUT;
      }
      List<ProcessHandle> orphans = busy ? List.of() : tree.orphans();
      // Accepting comes last, so that a process which connected before it ended is never missed.
      if (acceptAll(socket) || busy) {
        busyUntil = elapsed;
      } else if (orphans.isEmpty() || elapsed.minus(busyUntil).compareTo(PATIENCE) >= 0) {
        orphans.forEach(
            orphan ->
                warnings.add(
                    "process "
                        + orphan.pid()
                        + " ("
                        + orphan.info().command().orElse("unknown")
                        + ") was left running, and whatever it does from now on is not checked"));
        return Ending.Status.EXITED;
      }
      aliveUntil = alive ? elapsed : aliveUntil;
      if (busy && elapsed.compareTo(PATIENCE) >= 0) {
        tellNews();
      }
      if (busy && !saidWaiting && elapsed.minus(aliveUntil).compareTo(PATIENCE) >= 0) {
        saidWaiting = true;
        news.accept(
            behind
                ? "the program has ended, and its calls are still being checked"
                : "the program has ended, but a process that it started is still tracing; Ctrl-C stops it");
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
              channel,
              number,
              new Connection.Setting(
                  directory, options.layer, Rank.of(System.getenv()), options.traceLimit));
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
    if (unreadable.isEmpty() && traces.stream().noneMatch(Run::showsWork)) {
      warnings.add(
          "no event arrived, so nothing was checked" + (ending.succeeded() ? whySilent() : ""));
    }
    if (options.dump.isOn()) {
      DumpSurvey.report(directory.root(), options.dump, !ending.succeeded(), warnings, notes);
    }
    notes.addAll(options.layer.directions().unusedStatements());
    Directions directions = options.layer.directions();
    notes.addAll(directions.explain(commandsOf(traces, Finding::assumed)));
    if (commandsOf(traces, finding -> finding.kind() == FindingKind.RACE && !finding.assumed())
        .stream()
        .anyMatch(directions::isKernel)) {
      notes.add(
          "a kernel counts as touching all of each buffer, and as writing it if any path does; where that is too much, give it a sub-buffer, or state its arguments with --kernel-args FILE");
    }
    if (!ending.succeeded() && traces.stream().anyMatch(this::diedInOpenCl)) {
      notes.add("--kernel-check would name the kernel that was running, if one was");
    }
    for (CheckedTrace trace : traces) {
      // Weir's runtime writes its exit without fail, so this process died where nobody noticed.
      TraceEvent.Header header = trace.verdict().header();
      if (ending.succeeded()
          && !trace.verdict().complete()
          && header != null
          && ProcessTrace.SOURCE.equals(header.source())) {
        warnings.add(
            "process "
                + header.pid()
                + " did not end normally; "
                + trace.file()
                + " has what it did until then");
      }
    }
    return new Outcome(ending, traces, unreadable, warnings, notes);
  }

  private String whySilent() {
    String absence = options.layer.absence();
    return absence != null
        ? "; if this is an OpenCL program, Weir's layer for those is not built: " + absence
        : "; the program must use OpenCL through an ICD loader that has layers (ocl-icd 2.3 or later, or Khronos's), use a Weir device, or write a trace to $"
            + ProcessTrace.SOCKET_VARIABLE;
  }

  private boolean diedInOpenCl(CheckedTrace trace) {
    TraceEvent.Header header = trace.verdict().header();
    return !options.layer.isHolding()
        && !trace.verdict().complete()
        && header != null
        && ProcessTrace.OPENCL_SOURCE.equals(header.source());
  }

  private static List<String> commandsOf(List<CheckedTrace> traces, Predicate<Finding> which) {
    return traces.stream()
        .flatMap(trace -> trace.verdict().findings().stream())
        .filter(which)
        .flatMap(
            finding -> Stream.concat(Stream.of(finding.call()), Stream.ofNullable(finding.other())))
        .flatMap(call -> Stream.ofNullable(call.name()))
        .toList();
  }

  private static boolean showsWork(CheckedTrace trace) {
    Verdict verdict = trace.verdict();
    return verdict.events() > (verdict.header() == null ? 0 : 1) + (verdict.complete() ? 1 : 0);
  }
}
