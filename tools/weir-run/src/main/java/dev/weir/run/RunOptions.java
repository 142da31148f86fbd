package dev.weir.run;

import dev.weir.dump.settings.DumpSettings;
import dev.weir.intercept.HookSet;
import dev.weir.results.check.SuppressionSet;
import dev.weir.schedule.SchedulePlan;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * How a {@link RunSession} runs its program.
 *
 * @param keepsDeadlocked whether a job whose ranks are deadlocked is left running
 * @param traceLimit the most bytes that are stored of each process's trace and of each rank's log
 * @param workers null for one process that inherits Weir's own standard streams
 * @param plan the schedule that {@code weir shake} imposes, or null
 * @param input if not null, it writes the program's standard input, and the program's output goes
 *     only to log files
 */
public record RunOptions(
    SuppressionSet suppressions,
    @Nullable Duration timeout,
    boolean keepsDeadlocked,
    long traceLimit,
    HookSet hooks,
    DumpSettings dump,
    @Nullable WorkerOptions workers,
    @Nullable SchedulePlan plan,
    @Nullable Consumer<OutputStream> input) {
  /** How many processes Weir itself starts. */
  public int ranks() {
    return workers == null ? 1 : workers.environment().ranks();
  }

  /** A copy for one run of a shake, whose output is kept and not shown. */
  public RunOptions forTrial(
      SchedulePlan schedule, @Nullable Duration trialTimeout, Consumer<OutputStream> stdin) {
    var discarded = new PrintStream(OutputStream.nullOutputStream(), false, StandardCharsets.UTF_8);
    return new RunOptions(
        suppressions,
        trialTimeout,
        false,
        traceLimit,
        hooks,
        dump,
        workers == null ? null : new WorkerOptions(workers.environment(), discarded, discarded),
        schedule,
        stdin);
  }
}
