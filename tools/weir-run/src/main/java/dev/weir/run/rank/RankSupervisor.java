package dev.weir.run.rank;

import dev.weir.base.file.PrivateFiles;
import dev.weir.base.file.TempDirectory;
import dev.weir.base.rank.FileRendezvous;
import dev.weir.results.run.ExitStatus;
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
 * The ranks of a job on this machine, and all that they start. Closing it stops whatever was not
 * seen to end.
 */
public final class RankSupervisor implements Closeable {
  private static final List<String> STREAMS = List.of("stdout", "stderr");

  private static final int MOST_SUSPECTS = 3;

  /** A rank that is failing may cause another to exit first, and needs a moment to say why. */
  private static final long LAST_WORDS_MILLIS = 500;

  private static final Duration HURRIED_DRAIN = Duration.ofSeconds(2);

  /** A rank that ended with a code other than 0. */
  public record Failure(int rank, int exitCode) {}

  /**
   * Where the ranks' output goes.
   *
   * @param run the folder that gets a folder of logs for each rank
   * @param limit the most bytes that a log keeps
   */
  public record Output(PrintStream out, PrintStream err, Path run, long limit) {}

  private final TempDirectory scratch = TempDirectory.create();
  private final List<Process> processes = new ArrayList<>();
  private final List<OutputForwarder> relays = new ArrayList<>();
  private final List<OutputTail> tails = new ArrayList<>();
  private final AtomicReference<Optional<Failure>> firstFailure =
      new AtomicReference<>(Optional.empty());
  private final ProcessTree tree = new ProcessTree(scratch.folder().getFileName().toString());
  private final Runnable onChange;
  private List<Integer> stopped = List.of();
  private List<String> whereabouts = List.of();
  private final List<CompletableFuture<Void>> endings = new ArrayList<>();
  private @Nullable Consumer<OutputStream> input;
  private volatile boolean settled;

  /** Makes one with no ranks yet, which calls {@code onChange}, from any thread, when one ends. */
  public RankSupervisor(Runnable onChange) throws IOException {
    this.onChange = onChange;
  }

  /** Hands the first process's standard input to a writer, which must return at once. */
  public void feed(Consumer<OutputStream> writer) {
    input = writer;
  }

  /** Starts one process, with no rank of Weir's giving. */
  public void startAlone(ProcessBuilder builder) throws IOException {
    start(builder, () -> {});
  }

  /**
   * Starts the ranks. The first has Weir's standard input if its builder says so, and the rest
   * none.
   */
  public void startAll(RankEnvironment seats, IntFunction<ProcessBuilder> builders, Output output)
      throws IOException {
    makePipes(seats.ranks());
    var lock = new Object();
    for (int rank = 0; rank < seats.ranks(); rank++) {
      ProcessBuilder builder = builders.apply(rank);
      seats.addTo(builder.environment(), rank);
      if (rank > 0 || builder.redirectInput().equals(ProcessBuilder.Redirect.PIPE)) {
        builder.redirectInput(new File("/dev/null"));
      }
      tails.add(new OutputTail());
      Path folder = PrivateFiles.createFolders(output.run.resolve("rank" + rank));
      for (String stream : STREAMS) {
        var outlet =
            new OutputForwarder.Outlet(stream.equals("stdout") ? output.out : output.err, lock);
        relays.add(
            new OutputForwarder(
                pipe(rank, stream),
                rank,
                outlet,
                PrivateFiles.create(folder.resolve(stream + ".log")),
                output.limit,
                tails.getLast()));
        relays.getLast().start();
      }
      int ending = rank;
      start(
          builder
              .redirectOutput(pipe(rank, "stdout").toFile())
              .redirectError(pipe(rank, "stderr").toFile()),
          () -> markEnded(output.run, ending));
    }
  }

  /** Whether any rank's first process is running, or has ended and is not yet noted. */
  public boolean isAlive() {
    return !endings.stream().allMatch(CompletableFuture::isDone);
  }

  /** The first rank to fail by itself, if any has. */
  public Optional<Failure> firstFailure() {
    return firstFailure.get();
  }

  /** The processes that the ranks started and that are still running, once they have ended. */
  public List<ProcessHandle> orphans() {
    return tree.orphans();
  }

  /**
   * Notes which ranks are running and where the JVMs among them are, which takes seconds; then
   * stops them.
   */
  public void inspectAndStop() {
    settled = true;
    if (firstFailure().isPresent()) {
      var _ =
          CompletableFuture.allOf(endings.toArray(CompletableFuture<?>[]::new))
              .completeOnTimeout(null, LAST_WORDS_MILLIS, TimeUnit.MILLISECONDS)
              .join();
    }
    var running = new TreeMap<Integer, ProcessHandle>();
    for (int rank = 0; rank < processes.size(); rank++) {
      if (processes.get(rank).isAlive()) {
        running.put(rank, processes.get(rank).toHandle());
      }
    }
    stopped = List.copyOf(running.keySet());
    whereabouts = ThreadDumps.of(running, scratch.folder());
    stop();
  }

  /** Stops every rank and all that it started. What ends from now on is no failure. */
  public void stop() {
    settled = true;
    tree.stop(processes.stream().map(Process::toHandle).toList());
  }

  /** How a crew that was stopped, or had a failure, came to that. Call it after {@link #finish}. */
  public ExitStatus.RankStates account() {
    Optional<Integer> failed = firstFailure().map(Failure::rank);
    var others = new ArrayList<>(whereabouts);
    for (int rank = 0;
        rank < tails.size() && others.size() < whereabouts.size() + MOST_SUSPECTS;
        rank++) {
      Optional<String> uncaught = tails.get(rank).uncaught();
      if (uncaught.isPresent() && !failed.equals(Optional.of(rank))) {
        others.add(
            "rank %s had printed an exception, which may be the cause: %s"
                .formatted(rank, uncaught.get()));
      }
    }
    return new ExitStatus.RankStates(
        failed.orElse(null),
        failed.map(rank -> tails.get(rank).lines()).orElse(List.of()),
        stopped,
        others);
  }

  /**
   * Waits for the ranks and their output, and gives the first failure's code, or else any but 0, or
   * 0.
   *
   * @param hurry once it is true, output that nobody reads is soon given up
   */
  public int finish(BooleanSupplier hurry) {
    settled = true;
    int code = firstFailure().map(Failure::exitCode).orElse(0);
    for (Process process : processes) {
      int own = process.onExit().join().exitValue();
      code = code == 0 ? own : code;
    }
    endings.forEach(CompletableFuture::join);
    long start = System.nanoTime();
    relays.forEach(
        relay ->
            relay.drain(
                start,
                () -> hurry.getAsBoolean() && System.nanoTime() - start > HURRIED_DRAIN.toNanos()));
    return code;
  }

  /** A line for each log that holds less than its rank wrote. */
  public List<String> notes() {
    var notes = new ArrayList<String>();
    for (int i = 0; i < relays.size(); i++) {
      if (relays.get(i).whyCut() != null) {
        notes.add(
            "the %s of rank %s is kept only in part: %s"
                .formatted(STREAMS.get(i % 2), i / 2, relays.get(i).whyCut()));
      }
    }
    return notes;
  }

  @Override
  public void close() throws IOException {
    try (scratch) {
      if (!settled) {
        stop();
      }
    }
  }

  private void start(ProcessBuilder builder, Runnable whenEnded) throws IOException {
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
    endings.add(
        process
            .onExit()
            .thenRun(
                () -> {
                  // The failure is noted first, so that it comes before those that it causes.
                  if (noteEnd(rank, process)) {
                    whenEnded.run();
                  }
                }));
    var _ = endings.getLast().thenRun(onChange);
  }

  /** Says whether it ended well. The others are left where they wait for one that did not. */
  private boolean noteEnd(int rank, Process process) {
    int code = process.exitValue();
    if (code != 0 && !settled) {
      firstFailure.updateAndGet(known -> known.or(() -> Optional.of(new Failure(rank, code))));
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
    var command = new ArrayList<>(List.of("mkfifo"));
    for (int rank = 0; rank < ranks; rank++) {
      for (String stream : STREAMS) {
        command.add(pipe(rank, stream).toString());
      }
    }
    if (new ProcessBuilder(command).start().onExit().join().exitValue() != 0) {
      throw new IOException(scratch.folder() + ": named pipes cannot be made there");
    }
  }

  private Path pipe(int rank, String stream) {
    return scratch.folder().resolve(stream + rank);
  }
}
