package dev.weir.run.shake;

import dev.weir.base.file.TempDirectory;
import dev.weir.results.run.RunDirectory;
import dev.weir.results.run.RunInfo;
import dev.weir.run.RunSession;
import dev.weir.run.TargetCommand;
import dev.weir.schedule.ScheduleLog;
import dev.weir.schedule.SchedulePlan;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Runs the program under one schedule after another, each in a folder of its own and with its
 * output kept there.
 */
public final class TrialRunner implements Closeable, Runner {
  /** Stores a run's findings, which this module cannot render. */
  @FunctionalInterface
  public interface Findings {
    /** The caller closes the stream. */
    void write(RunSession.Outcome outcome, OutputStream out) throws IOException;
  }

  private static final Duration LEAST_TIMEOUT = Duration.ofSeconds(60);
  private static final int SLOWDOWN = 10;

  private final TargetCommand program;
  private final RunSession.Options options;
  private final RunInfo info;
  private final Path root;
  private final Findings findings;
  private final TempDirectory scratch = TempDirectory.create();
  private final StdinReplay input;
  private @Nullable Duration timeout;
  private Duration usual = Duration.ZERO;
  private int count;
  private volatile @Nullable RunSession current;
  private volatile boolean interrupted;

  /** Keeps its runs under {@code root}, and gives each all of {@code in}. */
  public TrialRunner(
      TargetCommand program,
      RunSession.Options options,
      RunInfo info,
      Path root,
      InputStream in,
      Findings findings)
      throws IOException {
    this.program = program;
    this.options = options;
    this.info = info;
    this.root = root;
    this.findings = findings;
    timeout = options.timeout();
    input = new StdinReplay(in, scratch.folder().resolve("input"));
  }

  /** Stops the run in hand, from any thread, and every later one. */
  public void interrupt() {
    interrupted = true;
    RunSession run = current;
    if (run != null) {
      run.interrupt();
    }
  }

  @Override
  public void close() throws IOException {
    try (scratch) {
      input.close();
    }
  }

  @Override
  public int ranks() {
    return options.workers() == null ? 1 : options.workers().seats().ranks();
  }

  @Override
  public long outputLimit() {
    return options.workers() == null ? Long.MAX_VALUE : options.traceLimit();
  }

  @Override
  public int count() {
    return count;
  }

  /** A race can make a program hang, so the first run's time bounds the others'. */
  @Override
  public Trial run(
      long seed, List<SchedulePlan.Race> races, boolean control, int slowness, String name)
      throws IOException {
    Path journal = Files.createFile(scratch.folder().resolve("journal" + ++count));
    var directory = RunDirectory.create(root.resolve(name), info);
    RunSession.Workers workers = options.workers();
    var unheard = new PrintStream(OutputStream.nullOutputStream(), false, StandardCharsets.UTF_8);
    var run =
        new RunSession(
            program,
            directory,
            new RunSession.Options(
                options.suppressions(),
                timeout == null || slowness == 1 ? timeout : timeout.multipliedBy(SLOWDOWN),
                options.traceLimit(),
                options
                    .layer()
                    .following(new SchedulePlan(seed, races, control, slowness, usual, journal)),
                options.torch(),
                options.dump(),
                workers == null ? null : new RunSession.Workers(workers.seats(), unheard, unheard),
                input::feed),
            _ -> {});
    current = run;
    if (interrupted) {
      run.interrupt();
    }
    long start = System.nanoTime();
    RunSession.Outcome outcome = run.execute();
    if (count == 1) {
      usual = Duration.ofNanos(System.nanoTime() - start);
      timeout = timeout == null ? LEAST_TIMEOUT.plus(usual.multipliedBy(SLOWDOWN)) : timeout;
    }
    directory.finish(outcome.exitStatus(), out -> findings.write(outcome, out));
    if (!outcome.unreadable().isEmpty()) {
      throw new IOException(outcome.unreadable().getFirst());
    }
    input.requireWhole();
    return new Trial(seed, directory.root(), outcome, ScheduleLog.read(journal));
  }
}
