package dev.weir.run;

import dev.weir.base.file.PrivateFiles;
import dev.weir.dump.writer.DumpSettings;
import dev.weir.intercept.opencl.OpenClHook;
import dev.weir.intercept.opencl.oclgrind.Oclgrind;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.run.RunDirectory;
import dev.weir.run.posix.OpenFiles;
import dev.weir.run.rank.RankEnvironment;
import dev.weir.run.rank.RankSupervisor;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Suppressions;
import dev.weir.sanitizer.finding.SourcePair;
import dev.weir.trace.Severity;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Runs a program once, and checks the trace of each of its processes as it arrives. */
public final class RunSession {
  /**
   * How to watch.
   *
   * @param traceLimit the most bytes of each process's trace, and of each worker's log, that are
   *     stored
   * @param workers null for one process that keeps Weir's own streams
   * @param input writes the program's standard input, whose output then goes only to logs; or null
   */
  public record Options(
      Suppressions suppressions,
      @Nullable Duration timeout,
      long traceLimit,
      OpenClHook layer,
      TorchHook torch,
      DumpSettings dump,
      @Nullable Workers workers,
      @Nullable Consumer<OutputStream> input) {}

  /** The ranks that Weir itself starts, and where their lines go. */
  public record Workers(RankEnvironment seats, PrintStream out, PrintStream err) {}

  /**
   * What came of a run.
   *
   * @param traces one for each process that sent an event, by rank and then in the order in which
   *     they connected
   * @param unreadable why each trace that could not be checked to its end could not
   * @param warnings why a clean verdict would say less than it seems to
   * @param notes what else the user should know
   */
  public record Outcome(
      ExitStatus exitStatus,
      List<CheckedTrace> traces,
      List<String> unreadable,
      List<String> warnings,
      List<String> notes) {}

  private static final long TICK_MILLIS = 50;

  /**
   * How long a program runs before it gets news ahead of its summary, and how long a process that
   * it left behind has to start tracing.
   */
  private static final Duration PATIENCE = Duration.ofSeconds(5);

  private static final int MAX_NEWS = 10;

  private static final int KILLED_BY_CTRL_C = 130;

  private final TargetCommand program;
  private final RunDirectory directory;
  private final Options options;
  private final Consumer<String> news;
  private final BlockingQueue<String> untold = new LinkedBlockingQueue<>(MAX_NEWS);
  private final List<String> warnings = new ArrayList<>();
  private final List<String> unreadable = new ArrayList<>();
  private final Set<SourcePair> heard = ConcurrentHashMap.newKeySet();
  private int told;
  private boolean lostFolder;
  private volatile boolean interrupted;

  /**
   * Hands {@code news} a line for each of the first errors while a long program is still running.
   */
  public RunSession(
      TargetCommand program, RunDirectory directory, Options options, Consumer<String> news) {
    this.program = program;
    this.directory = directory;
    this.options = options;
    this.news = news;
  }

  /**
   * Runs until the program and every process that is tracing have ended. If Weir itself cannot go
   * on, it stops the program, and the outcome has the cause and what was found until then.
   *
   * @throws IOException if the program cannot be started; the run directory is then given up
   */
  public Outcome execute() throws IOException {
    int ranks = options.workers == null ? 1 : options.workers.seats.ranks();
    RankEnvironment.allowDescriptorsFor(ranks);
    Outcome outcome = null;
    try (var _ = new DiskReserve(directory.root());
        var socket = new TraceSocket(ranks);
        var simulator = program.oclgrind == null ? null : new Oclgrind(program.oclgrind);
        var crew = new RankSupervisor(socket::wake)) {
      start(crew, socket, simulator);
      outcome = follow(crew, socket, simulator);
    } catch (IOException failure) {
      if (outcome == null) {
        directory.abandon();
        throw failure;
      }
      news.accept("a temporary folder is left behind: " + FailureMessages.describe(failure));
    } finally {
      OpenFiles.restoreLimit();
    }
    return outcome;
  }

  private Outcome follow(RankSupervisor crew, TraceSocket socket, @Nullable Oclgrind simulator) {
    var connections = new Connections(socket, directory, options, this::sighted);
    ExitStatus.Reason status = watchSafely(crew, socket, connections);
    boolean cutShort = status != ExitStatus.Reason.EXITED;
    boolean broken = options.workers != null && (cutShort || crew.firstFailure().isPresent());
    if (broken || cutShort) {
      stop(crew, broken, connections);
    }
    int code = crew.finish(() -> interrupted || cutShort);
    repair(socket);
    if (simulator != null) {
      addReports(simulator, socket, connections);
    }
    return new RunDiagnostics(options, directory, warnings, unreadable)
        .of(
            new ExitStatus(status, code, broken ? crew.account() : null),
            connections.finish(),
            crew.notes());
  }

  private void stop(RankSupervisor crew, boolean inspecting, Connections connections) {
    try {
      if (inspecting) {
        crew.inspectAndStop();
      } else {
        crew.stop();
      }
    } catch (RuntimeException | Error _) {
      // The checks hold the memory or the descriptors that it lacked.
      connections.hangUp();
      crew.stop();
    }
  }

  /** Oclgrind's reports come in as one more trace, to be stored and suppressed like any other. */
  private void addReports(Oclgrind simulator, TraceSocket socket, Connections connections) {
    try {
      if (simulator.finish()) {
        try (var channel = SocketChannel.open(UnixDomainSocketAddress.of(socket.path(0)))) {
          connections.acceptAll();
          simulator.writeTrace(Channels.newOutputStream(channel));
        }
      }
    } catch (IOException failure) {
      unreadable.add("Oclgrind's reports cannot be read: " + FailureMessages.describe(failure));
    }
  }

  /** Whether {@link #interrupt} has been called. */
  public boolean isInterrupted() {
    return interrupted;
  }

  /** Stops the program, from any thread. {@link #execute} then returns what was seen until now. */
  public void interrupt() {
    interrupted = true;
  }

  private void start(RankSupervisor crew, TraceSocket socket, @Nullable Oclgrind simulator)
      throws IOException {
    Workers workers = options.workers;
    try {
      var builders = new ArrayList<ProcessBuilder>();
      for (int worker = 0; worker < socket.workers(); worker++) {
        builders.add(program.builder(socket.path(worker), directory.root(), options, simulator));
      }
      socket.rememberLinks();
      if (options.input != null) {
        crew.feed(options.input);
      }
      if (workers == null) {
        crew.startAlone(options.input == null ? builders.getFirst() : logged(builders.getFirst()));
      } else {
        workers.seats.notes().forEach(news);
        crew.startAll(
            workers.seats,
            builders::get,
            new RankSupervisor.Output(
                workers.out, workers.err, directory.root(), options.traceLimit));
      }
    } catch (IOException failure) {
      crew.stop();
      throw failure;
    }
  }

  private ProcessBuilder logged(ProcessBuilder builder) throws IOException {
    Path folder = PrivateFiles.createFolders(directory.root().resolve("rank0"));
    return builder
        .redirectOutput(PrivateFiles.touch(folder.resolve("stdout.log")).toFile())
        .redirectError(PrivateFiles.touch(folder.resolve("stderr.log")).toFile());
  }

  /** Ctrl-C reaches the workers too, and one may die of it before Weir hears of it. */
  private ExitStatus.Reason afterFailure(RankSupervisor.Failure failure) {
    for (int i = 0; i < 10 && failure.exitCode() == KILLED_BY_CTRL_C && !interrupted; i++) {
      LockSupport.parkNanos(TICK_MILLIS * 1_000_000);
    }
    return interrupted ? ExitStatus.Reason.INTERRUPTED : ExitStatus.Reason.EXITED;
  }

  private ExitStatus.Reason watchSafely(
      RankSupervisor crew, TraceSocket socket, Connections connections) {
    try {
      return watch(crew, socket, connections);
    } catch (IOException | RuntimeException | Error failure) {
      connections.hangUp();
      unreadable.add(
          "Weir could not go on watching the program: " + FailureMessages.describe(failure));
      return ExitStatus.Reason.INTERRUPTED;
    }
  }

  private ExitStatus.Reason watch(RankSupervisor crew, TraceSocket socket, Connections connections)
      throws IOException {
    long start = System.nanoTime();
    Duration busyUntil = Duration.ZERO;
    Duration aliveUntil = Duration.ZERO;
    boolean saidWaiting = false;
    while (true) {
      Duration elapsed = Duration.ofNanos(System.nanoTime() - start);
      repair(socket);
      boolean alive = crew.isAlive();
      if (options.workers != null && crew.firstFailure().isPresent()) {
        return afterFailure(crew.firstFailure().get());
      }
      boolean busy = connections.isBusy() || alive;
      boolean behind = busy && !alive && connections.isOnlyCatchingUp();
      boolean late = options.timeout() != null && elapsed.compareTo(options.timeout()) >= 0;
      if (interrupted || (late && (busy ? !behind : !crew.orphans().isEmpty()))) {
        return interrupted ? ExitStatus.Reason.INTERRUPTED : ExitStatus.Reason.TIMED_OUT;
      }
      List<ProcessHandle> orphans = busy ? List.of() : crew.orphans();
      // Accepting comes last, so that a process which connected before it ended is never missed.
      if (connections.acceptAll() || busy) {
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
        return ExitStatus.Reason.EXITED;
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
      if (connections.isDeferring()) {
        LockSupport.parkNanos(TICK_MILLIS * 1_000_000);
      } else {
        socket.pause(TICK_MILLIS);
      }
    }
  }

  /** A cleaner of temporary files, or the program, may remove what new processes connect to. */
  private void repair(TraceSocket socket) {
    if (socket.isIntact()) {
      return;
    }
    if (!lostFolder) {
      lostFolder = true;
      warnings.add(
          "Weir's temporary files in %s were removed during the run, so a process that started then was not checked; set TMPDIR to a folder that nothing cleans"
              .formatted(socket.folder()));
    }
    try {
      socket.repair();
    } catch (IOException _) {
      // The warning stands, and the next tick tries again.
    }
  }

  private void sighted(Finding finding) {
    if (finding.severity() == Severity.ERROR && isFirstOfItsKind(finding)) {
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

  /** Every rank may have the same one. */
  private boolean isFirstOfItsKind(Finding finding) {
    return heard.size() < MAX_NEWS && heard.add(SourcePair.of(finding));
  }

  private void tellNews() {
    for (; told < MAX_NEWS && !untold.isEmpty(); told++) {
      news.accept(untold.remove());
    }
  }
}
