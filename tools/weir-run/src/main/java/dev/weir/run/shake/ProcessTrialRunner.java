package dev.weir.run.shake;

import dev.weir.base.file.TempDirectory;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.RunInfo;
import dev.weir.results.run.RunOutcome;
import dev.weir.results.shake.ShakenRun;
import dev.weir.run.RunOptions;
import dev.weir.run.RunSession;
import dev.weir.run.TargetCommand;
import dev.weir.schedule.ScheduleLog;
import dev.weir.schedule.SchedulePlan;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * Runs the real program under one schedule after another. Each run has a directory of its own,
 * which also keeps its output.
 */
public final class ProcessTrialRunner implements Closeable, TrialRunner {
  private static final Duration BASE_TIMEOUT = Duration.ofSeconds(60);

  /** How much longer than the first run another may take. */
  private static final int TIMEOUT_FACTOR = 10;

  private final TargetCommand program;
  private final RunOptions options;
  private final RunInfo info;
  private final Path root;
  private final TempDirectory tempDirectory = TempDirectory.create();
  private final StdinReplay input;
  private @Nullable Duration timeout;
  private Duration firstRunTime = Duration.ZERO;
  private int count;
  private volatile @Nullable RunSession current;
  private volatile boolean interrupted;

  /** Keeps its runs under {@code root}, and replays all of {@code in} to each. */
  public ProcessTrialRunner(
      TargetCommand program, RunOptions options, RunInfo info, Path root, InputStream in)
      throws IOException {
    this.program = program;
    this.options = options;
    this.info = info;
    this.root = root;
    timeout = options.timeout();
    input = new StdinReplay(in, tempDirectory.folder().resolve("input"));
  }

  /** Stops the current run and every later one. Any thread may call it. */
  public void interrupt() {
    interrupted = true;
    RunSession session = current;
    if (session != null) {
      session.interrupt();
    }
  }

  @Override
  public void close() throws IOException {
    try (tempDirectory) {
      input.close();
    }
  }

  @Override
  public int ranks() {
    return options.ranks();
  }

  @Override
  public long outputLimit() {
    return options.workers() == null ? Long.MAX_VALUE : options.traceLimit();
  }

  @Override
  public int count() {
    return count;
  }

  /** A race can make a program hang, so the first run's time sets a timeout for the others. */
  @Override
  public Trial run(TrialRequest request) throws IOException {
    Path log = Files.createFile(tempDirectory.folder().resolve("schedule-log" + ++count));
    var plan =
        new SchedulePlan(
            request.seed(),
            request.races(),
            request.control(),
            request.slowness(),
            firstRunTime,
            log);
    Duration trialTimeout =
        timeout == null || request.slowness() == 1 ? timeout : timeout.multipliedBy(TIMEOUT_FACTOR);
    var directory = RunDirectory.create(root.resolve(request.folderName()), info);
    var session =
        new RunSession(
            program, directory, options.forTrial(plan, trialTimeout, input::feed), _ -> {});
    current = session;
    if (interrupted) {
      session.interrupt();
    }
    long start = System.nanoTime();
    RunOutcome outcome = session.execute();
    if (count == 1) {
      firstRunTime = Duration.ofNanos(System.nanoTime() - start);
      timeout =
          timeout == null ? BASE_TIMEOUT.plus(firstRunTime.multipliedBy(TIMEOUT_FACTOR)) : timeout;
    }
    directory.finish(outcome.exitStatus(), outcome.toResults(""));
    if (!outcome.unreadable().isEmpty()) {
      throw new IOException(outcome.unreadable().getFirst());
    }
    input.requireWhole();
    return new Trial(
        new ShakenRun(request.seed(), directory.root(), outcome), ScheduleLog.read(log));
  }
}
