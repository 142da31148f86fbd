package dev.weir.run;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.file.RunLayout;
import dev.weir.intercept.AttachedHooks;
import dev.weir.results.FailureMessages;
import dev.weir.results.check.RankStack;
import dev.weir.results.check.TraceCheck;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.run.OutputLog;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.RunOutcome;
import dev.weir.run.posix.OpenFiles;
import dev.weir.run.posix.Signals;
import dev.weir.run.rank.RankEnvironment;
import dev.weir.run.rank.RankSupervisor;
import dev.weir.trace.TraceEvent;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs a program once, and checks the trace of each of its processes as it arrives. {@code
 * docs/internals/runs.md} follows a run from start to end.
 */
public final class RunSession {
  private final TargetCommand program;
  private final RunDirectory directory;
  private final RunOptions options;
  private final LiveNotices notices;
  private Function<String, @Nullable ObjLongConsumer<TraceEvent>> observers = _ -> null;
  private volatile boolean interrupted;

  /**
   * Prepares a run.
   *
   * @param onNotice receives what the user should know before the run ends, such as the first
   *     errors of a long program
   */
  public RunSession(
      TargetCommand program,
      RunDirectory directory,
      RunOptions options,
      Consumer<String> onNotice) {
    this.program = program;
    this.directory = directory;
    this.options = options;
    notices = new LiveNotices(onNotice);
  }

  /**
   * Before {@link #execute}, sets what gives a trace's name an observer, or none. It is called from
   * any thread; see {@link TraceCheck#observeUntilFinding}.
   */
  public void observeTraces(Function<String, @Nullable ObjLongConsumer<TraceEvent>> observers) {
    this.observers = observers;
  }

  /**
   * Runs until the program and every process that is tracing have ended. If Weir itself cannot go
   * on, it stops the program, and the outcome has the cause and what was found until then.
   *
   * @throws IOException if the program cannot be started; the run directory is then abandoned
   */
  public RunOutcome execute() throws IOException {
    RankEnvironment.allowDescriptorsFor(options.ranks());
    RunOutcome outcome = null;
    try (var _ = new DiskReserve(directory.root());
        var socket = new TraceSocket(options.ranks());
        AttachedHooks hooks = options.hooks().attach(options.plan());
        var supervisor = new RankSupervisor(socket::wake)) {
      start(supervisor, socket, hooks);
      outcome = supervise(supervisor, socket, hooks);
    } catch (IOException failure) {
      if (outcome == null) {
        directory.abandon();
        throw failure;
      }
      notices.print("a temporary folder is left behind: " + FailureMessages.describe(failure));
    } finally {
      OpenFiles.restoreLimit();
    }
    return outcome;
  }

  /** Stops the program, from any thread. {@link #execute} then returns what was seen until now. */
  public void interrupt() {
    interrupted = true;
  }

  /** Whether {@link #interrupt} has been called. */
  public boolean isInterrupted() {
    return interrupted;
  }

  private void start(RankSupervisor supervisor, TraceSocket socket, AttachedHooks hooks)
      throws IOException {
    WorkerOptions workers = options.workers();
    Consumer<OutputStream> input = options.input();
    try {
      var builders = new ArrayList<ProcessBuilder>();
      for (int worker = 0; worker < socket.workers(); worker++) {
        builders.add(program.builder(socket.path(worker), directory.root(), options.dump(), hooks));
      }
      socket.rememberLinks();
      if (input != null) {
        supervisor.setInput(input);
      }
      if (workers == null) {
        supervisor.startAlone(
            input == null ? builders.getFirst() : redirectToLogs(builders.getFirst()));
      } else {
        workers.environment().notes().forEach(notices::print);
        supervisor.startAll(
            workers.environment(),
            builders::get,
            new RankSupervisor.OutputTargets(
                workers.out(), workers.err(), directory.root(), options.traceLimit()));
      }
    } catch (IOException failure) {
      supervisor.stop();
      throw failure;
    }
  }

  private ProcessBuilder redirectToLogs(ProcessBuilder builder) throws IOException {
    Path run = directory.root();
    PrivateFiles.createFolders(RunLayout.rankFolder(run, 0));
    return builder
        .redirectOutput(PrivateFiles.createEmpty(OutputLog.STDOUT.pathIn(run, 0)).toFile())
        .redirectError(PrivateFiles.createEmpty(OutputLog.STDERR.pathIn(run, 0)).toFile());
  }

  private RunOutcome supervise(RankSupervisor supervisor, TraceSocket socket, AttachedHooks hooks) {
    var match =
        new LiveMatch(
            options.suppressions(), !directory.isShared(), options.keepsDeadlocked(), notices);
    var connections =
        new TraceConnections(
            socket,
            new LiveTraceCheck.RunScope(directory.root(), options, hooks, match, observers));
    var diagnostics = new RunDiagnostics(options, directory, hooks, match);
    var monitor =
        new RunMonitor(
            options,
            supervisor,
            socket,
            connections,
            match,
            notices,
            diagnostics,
            this::isInterrupted);

    ExitStatus.Reason reason = monitor.awaitEnd();
    boolean cutShort = reason != ExitStatus.Reason.EXITED;
    boolean inspectsRanks =
        options.workers() != null && (cutShort || supervisor.firstFailure().isPresent());
    if (inspectsRanks || cutShort) {
      diagnostics.addStacks(inspect(hooks));
      stop(supervisor, inspectsRanks, connections);
    }
    int exitCode = supervisor.finish(() -> interrupted || cutShort);
    if (exitCode != 0 && !inspectsRanks && !cutShort) {
      diagnostics.addStacksIfOfRanks(hooks.stacks());
    }

    monitor.repairSocket();
    hooks.sendFinalTraces(connections::connect, diagnostics::addUnreadable);
    return diagnostics.conclude(
        new ExitStatus(reason, exitCode, inspectsRanks ? supervisor.rankStates() : null),
        connections.finish(),
        supervisor.notes());
  }

  private static List<RankStack> inspect(AttachedHooks hooks) {
    try {
      hooks.requestStacks(Signals::send);
      return hooks.stacks();
    } catch (RuntimeException | Error _) {
      // Weir has run out of something, and must still stop the program.
      return List.of();
    }
  }

  private static void stop(
      RankSupervisor supervisor, boolean inspectsRanks, TraceConnections connections) {
    try {
      if (inspectsRanks) {
        supervisor.inspectAndStop();
      } else {
        supervisor.stop();
      }
    } catch (RuntimeException | Error _) {
      // Stopping needs memory and file descriptors, which the checks may be holding.
      connections.hangUp();
      supervisor.stop();
    }
  }
}
