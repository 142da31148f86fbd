package dev.weir.run.rank;

import dev.weir.base.file.NamedPipes;
import dev.weir.base.file.PrivateFiles;
import dev.weir.base.file.RunLayout;
import dev.weir.base.file.TempDirectory;
import dev.weir.base.rank.FileRendezvous;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.run.OutputLog;
import dev.weir.run.posix.Spawner;
import java.io.Closeable;
import java.io.File;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Starts the ranks of a job on this machine, forwards their output, and stops them together with
 * every process that they started. Closing it stops whatever was not seen to end.
 */
public final class RankSupervisor implements Closeable {
  private static final List<OutputLog> STREAMS = List.of(OutputLog.values());

  /** A rank that is failing may cause another to exit first, and needs a moment to say why. */
  private static final long FAILURE_GRACE_MILLIS = 500;

  private static final Duration HURRIED_DRAIN = Duration.ofSeconds(2);

  /** A rank that ended with a code other than 0. */
  public record RankFailure(int rank, int exitCode) {}

  /**
   * Where the ranks' output goes.
   *
   * @param run the folder that gets a folder of logs for each rank
   * @param limit the most bytes that a log keeps
   */
  public record OutputTargets(PrintStream out, PrintStream err, Path run, long limit) {}

  private final TempDirectory tempDirectory = TempDirectory.create();
  private final List<Process> processes = new ArrayList<>();
  private final List<OutputForwarder> forwarders = new ArrayList<>();
  private final List<OutputTail> tails = new ArrayList<>();
  private final AtomicReference<Optional<RankFailure>> firstFailure =
      new AtomicReference<>(Optional.empty());
  private final ProcessTree tree = new ProcessTree(tempDirectory.folder().getFileName().toString());
  private final Runnable onChange;
  private List<Integer> stopped = List.of();
  private List<String> stackSummaries = List.of();
  private @Nullable List<String> exceptionsBeforeStop;
  private final List<CompletableFuture<Void>> exits = new ArrayList<>();
  private @Nullable Consumer<OutputStream> input;
  private @Nullable RankEnvironment rankEnvironment;
  private volatile boolean shuttingDown;

  /** Starts with no ranks. It calls {@code onChange}, from any thread, when one ends. */
  public RankSupervisor(Runnable onChange) throws IOException {
    this.onChange = onChange;
  }

  /** Hands the first process's standard input to a writer, which must return at once. */
  public void setInput(Consumer<OutputStream> writer) {
    input = writer;
  }

  /** Starts one process, without the variables or the output forwarding of a rank. */
  public void startAlone(ProcessBuilder builder) throws IOException {
    start(builder, () -> {});
  }

  /**
   * Starts the ranks. The first has Weir's standard input if its builder says so, and the rest
   * none.
   */
  public void startAll(
      RankEnvironment environment, IntFunction<ProcessBuilder> builders, OutputTargets output)
      throws IOException {
    rankEnvironment = environment;
    makePipes(environment.ranks());
    var lock = new Object();
    for (int rank = 0; rank < environment.ranks(); rank++) {
      ProcessBuilder builder = builders.apply(rank);
      environment.addTo(builder.environment(), rank);
      if (rank > 0 || builder.redirectInput().equals(ProcessBuilder.Redirect.PIPE)) {
        builder.redirectInput(new File("/dev/null"));
      }
      tails.add(new OutputTail());
      PrivateFiles.createFolders(RunLayout.rankFolder(output.run, rank));
      for (OutputLog stream : STREAMS) {
        var destination =
            new OutputForwarder.Destination(
                stream == OutputLog.STDOUT ? output.out : output.err, lock);
        forwarders.add(
            new OutputForwarder(
                pipe(rank, stream),
                rank,
                destination,
                PrivateFiles.create(stream.pathIn(output.run, rank)),
                output.limit,
                tails.getLast()));
        forwarders.getLast().start();
      }
      int thisRank = rank;
      start(
          builder
              .redirectOutput(pipe(rank, OutputLog.STDOUT).toFile())
              .redirectError(pipe(rank, OutputLog.STDERR).toFile()),
          () -> markEnded(output.run, thisRank));
    }
  }

  /** Whether any rank's first process is running, or has ended and is not yet recorded. */
  public boolean isAlive() {
    return !exits.stream().allMatch(CompletableFuture::isDone);
  }

  /** The first rank to fail by itself, if any has. */
  public Optional<RankFailure> firstFailure() {
    return firstFailure.get();
  }

  /** The processes that the ranks started and that are still running, once they have ended. */
  public List<ProcessHandle> orphans() {
    return tree.orphans();
  }

  /**
   * Records which ranks are running and where the JVMs among them are, which takes seconds; then
   * stops them.
   */
  public void inspectAndStop() {
    shuttingDown = true;
    if (firstFailure().isPresent()) {
      var _ =
          CompletableFuture.allOf(exits.toArray(CompletableFuture<?>[]::new))
              .completeOnTimeout(null, FAILURE_GRACE_MILLIS, TimeUnit.MILLISECONDS)
              .join();
    }
    var running = new TreeMap<Integer, ProcessHandle>();
    for (int rank = 0; rank < processes.size(); rank++) {
      if (processes.get(rank).isAlive()) {
        running.put(rank, processes.get(rank).toHandle());
      }
    }
    stopped = List.copyOf(running.keySet());
    stackSummaries = ThreadDumps.summarize(running, tempDirectory.folder());
    if (firstFailure().isEmpty()) {
      // Stopping one rank makes its peers raise exceptions, which are the cause of nothing.
      exceptionsBeforeStop = printedExceptions();
    }
    stop();
  }

  /** Stops every rank and all that it started. A rank that ends from now on has not failed. */
  public void stop() {
    shuttingDown = true;
    tree.stop(processes.stream().map(Process::toHandle).toList());
  }

  /**
   * What the ranks were doing when the job failed or was stopped. Call it after {@link #finish}.
   */
  public ExitStatus.RankStates rankStates() {
    Optional<Integer> failed = firstFailure().map(RankFailure::rank);
    var others = new ArrayList<>(stackSummaries);
    others.addAll(exceptionsBeforeStop == null ? printedExceptions() : exceptionsBeforeStop);
    List<String> lastLines = failed.map(rank -> tails.get(rank).lines()).orElse(List.of());
    if (rankEnvironment != null) {
      rankEnvironment.remedyFor(lastLines).ifPresent(others::add);
    }
    return new ExitStatus.RankStates(failed.orElse(null), lastLines, stopped, others);
  }

  /**
   * Waits for the ranks and their output, and returns the exit code of the first that failed, or
   * else any that is not 0, or else 0.
   *
   * @param hurry once it is true, output that nobody reads is soon abandoned
   */
  public int finish(BooleanSupplier hurry) {
    shuttingDown = true;
    int code = firstFailure().map(RankFailure::exitCode).orElse(0);
    for (Process process : processes) {
      int own = process.onExit().join().exitValue();
      code = code == 0 ? own : code;
    }
    exits.forEach(CompletableFuture::join);
    long start = System.nanoTime();
    forwarders.forEach(
        forwarder ->
            forwarder.drain(
                start,
                () -> hurry.getAsBoolean() && System.nanoTime() - start > HURRIED_DRAIN.toNanos()));
    return code;
  }

  /** A line for each log that holds less than its rank wrote. */
  public List<String> notes() {
    var notes = new ArrayList<String>();
    for (int i = 0; i < forwarders.size(); i++) {
      if (forwarders.get(i).cutReason() != null) {
        notes.add(
            "the %s of rank %s is kept only in part: %s"
                .formatted(STREAMS.get(i % 2), i / 2, forwarders.get(i).cutReason()));
      }
    }
    return notes;
  }

  @Override
  public void close() throws IOException {
    try (tempDirectory) {
      if (!shuttingDown) {
        stop();
      }
    }
  }

  private List<String> printedExceptions() {
    int failed = firstFailure().map(RankFailure::rank).orElse(-1);
    return OutputTail.describeExceptions(tails, failed);
  }

  private void start(ProcessBuilder builder, Runnable onSuccess) throws IOException {
    tree.mark(builder.environment());
    Consumer<OutputStream> writer = processes.isEmpty() ? input : null;
    if (writer != null) {
      builder.redirectInput(ProcessBuilder.Redirect.PIPE);
    }
    Process process = Spawner.start(builder);
    if (writer != null) {
      writer.accept(process.getOutputStream());
    }
    int rank = processes.size();
    processes.add(process);
    exits.add(
        process
            .onExit()
            .thenRun(
                () -> {
                  // The failure is recorded first, so that it comes before those that it causes.
                  if (recordExit(rank, process)) {
                    onSuccess.run();
                  }
                }));
    var _ = exits.getLast().thenRun(onChange);
  }

  /**
   * Returns whether it succeeded. Ranks that wait for a failed one are left there, to be inspected.
   */
  private boolean recordExit(int rank, Process process) {
    int code = process.exitValue();
    if (code != 0 && !shuttingDown) {
      firstFailure.updateAndGet(known -> known.or(() -> Optional.of(new RankFailure(rank, code))));
    }
    return code == 0;
  }

  private void markEnded(Path run, int rank) {
    try {
      FileRendezvous.markEnded(run, rank);
    } catch (IOException _) {
      // Whoever waits for it then waits until the deadline.
    }
  }

  private void makePipes(int ranks) throws IOException {
    var names = new ArrayList<String>();
    for (int rank = 0; rank < ranks; rank++) {
      for (OutputLog stream : STREAMS) {
        names.add(pipe(rank, stream).getFileName().toString());
      }
    }
    NamedPipes.create(tempDirectory.folder(), names);
  }

  private Path pipe(int rank, OutputLog stream) {
    return tempDirectory.folder().resolve(stream.toString() + rank);
  }
}
