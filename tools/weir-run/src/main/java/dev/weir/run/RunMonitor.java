package dev.weir.run;

import dev.weir.results.FailureMessages;
import dev.weir.results.run.ExitStatus;
import dev.weir.run.rank.RankSupervisor;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * The main loop of a run. It accepts the program's processes as they connect, and decides when the
 * run is over: when every process has ended, a rank has failed, the ranks are deadlocked, time is
 * up, or Weir is interrupted.
 */
final class RunMonitor {
  private static final Duration TICK = Duration.ofMillis(50);

  /** A program that ends sooner gets only its final report, and no notices before it. */
  private static final Duration NOTICE_DELAY = Duration.ofSeconds(5);

  /** How long a process that the program left behind has to start tracing. */
  private static final Duration ORPHAN_GRACE = Duration.ofSeconds(5);

  /**
   * A rank may abort at a mismatch before another has entered the call. That one gets this long to
   * enter it, so that the finding has its side too.
   */
  private static final Duration ENTRY_GRACE = Duration.ofSeconds(3);

  /** The exit codes of a process that SIGINT or SIGTERM has killed. */
  private static final Set<Integer> KILLED_BY_INTERRUPT = Set.of(130, 143);

  private static final int INTERRUPT_TICKS = 10;

  private final RunOptions options;
  private final RankSupervisor supervisor;
  private final TraceSocket socket;
  private final TraceConnections connections;
  private final LiveMatch match;
  private final LiveNotices notices;
  private final RunDiagnostics diagnostics;
  private final BooleanSupplier interrupted;
  private boolean warnedOfLostSocket;

  RunMonitor(
      RunOptions options,
      RankSupervisor supervisor,
      TraceSocket socket,
      TraceConnections connections,
      LiveMatch match,
      LiveNotices notices,
      RunDiagnostics diagnostics,
      BooleanSupplier interrupted) {
    this.options = options;
    this.supervisor = supervisor;
    this.socket = socket;
    this.connections = connections;
    this.match = match;
    this.notices = notices;
    this.diagnostics = diagnostics;
    this.interrupted = interrupted;
  }

  /** Returns when the run is over. A failure of Weir's own counts as an interrupt. */
  ExitStatus.Reason awaitEnd() {
    try {
      return poll();
    } catch (IOException | RuntimeException | Error failure) {
      connections.hangUp();
      diagnostics.addUnreadable(
          "Weir could not go on watching the program: " + FailureMessages.describe(failure));
      return ExitStatus.Reason.INTERRUPTED;
    }
  }

  /** A cleaner of temporary files, or the program, may remove what new processes connect to. */
  void repairSocket() {
    if (socket.isIntact()) {
      return;
    }
    if (!warnedOfLostSocket) {
      warnedOfLostSocket = true;
      diagnostics.warn(
          "Weir's temporary files in %s were removed during the run, so a process that started then was not checked; set TMPDIR to a folder that nothing cleans"
              .formatted(socket.folder()));
    }
    try {
      socket.repair();
    } catch (IOException _) {
      // The warning stands, and the next tick tries again.
    }
  }

  private ExitStatus.Reason poll() throws IOException {
    long start = System.nanoTime();
    Duration lastBusy = Duration.ZERO;
    Duration lastAlive = Duration.ZERO;
    boolean explainedWait = false;
    while (true) {
      Duration elapsed = Duration.ofNanos(System.nanoTime() - start);
      repairSocket();
      boolean alive = supervisor.isAlive();
      if (options.workers() != null && supervisor.firstFailure().isPresent()) {
        awaitEntries();
        return reasonAfter(supervisor.firstFailure().get());
      }
      boolean busy = connections.isBusy() || alive;
      boolean catchingUp = busy && !alive && connections.isOnlyCatchingUp();
      boolean overdue = options.timeout() != null && elapsed.compareTo(options.timeout()) >= 0;
      if (interrupted.getAsBoolean()
          || (overdue && (busy ? !catchingUp : !supervisor.orphans().isEmpty()))) {
        return interruptedOr(ExitStatus.Reason.TIMED_OUT);
      }
      if (match.mustStop(elapsed)) {
        return ExitStatus.Reason.DEADLOCKED;
      }
      List<ProcessHandle> orphans = busy ? List.of() : supervisor.orphans();
      // Accepting comes last, so that a process which connected before it ended is never missed.
      if (connections.acceptAll() || busy) {
        lastBusy = elapsed;
      } else if (orphans.isEmpty() || elapsed.minus(lastBusy).compareTo(ORPHAN_GRACE) >= 0) {
        orphans.forEach(this::warnOfOrphan);
        return supervisor.firstFailure().map(this::reasonAfter).orElse(ExitStatus.Reason.EXITED);
      }
      lastAlive = alive ? elapsed : lastAlive;
      if (busy && elapsed.compareTo(NOTICE_DELAY) >= 0) {
        notices.printPending();
      }
      if (busy && !explainedWait && elapsed.minus(lastAlive).compareTo(NOTICE_DELAY) >= 0) {
        explainedWait = true;
        notices.print(
            catchingUp
                ? "the program has ended, and its calls are still being checked"
                : "the program has ended, but a process that it started is still tracing; Ctrl-C stops it");
      }
      if (connections.isDeferring()) {
        LockSupport.parkNanos(TICK.toNanos());
      } else {
        socket.awaitActivity(TICK);
      }
    }
  }

  private void awaitEntries() throws IOException {
    long start = System.nanoTime();
    do {
      // The first pause lets the checks read the failed rank's last events.
      connections.acceptAll();
      LockSupport.parkNanos(TICK.toNanos());
    } while (match.awaitsRunningRank()
        && !interrupted.getAsBoolean()
        && System.nanoTime() - start < ENTRY_GRACE.toNanos());
  }

  /** Ctrl-C and scancel reach the ranks too, and may kill one before Weir's own handler has run. */
  private ExitStatus.Reason reasonAfter(RankSupervisor.RankFailure failure) {
    if (KILLED_BY_INTERRUPT.contains(failure.exitCode())) {
      for (int i = 0; i < INTERRUPT_TICKS && !interrupted.getAsBoolean(); i++) {
        LockSupport.parkNanos(TICK.toNanos());
      }
    }
    return interruptedOr(ExitStatus.Reason.EXITED);
  }

  private ExitStatus.Reason interruptedOr(ExitStatus.Reason otherwise) {
    return interrupted.getAsBoolean() ? ExitStatus.Reason.INTERRUPTED : otherwise;
  }

  private void warnOfOrphan(ProcessHandle orphan) {
    diagnostics.warn(
        "process %s (%s) was left running, and whatever it does from now on is not checked"
            .formatted(orphan.pid(), orphan.info().command().orElse("unknown")));
  }
}
