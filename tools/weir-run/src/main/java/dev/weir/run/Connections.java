package dev.weir.run;

import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.results.FailureMessages;
import dev.weir.results.run.RunDirectory;
import dev.weir.run.posix.OpenFiles;
import dev.weir.sanitizer.Finding;
import java.io.IOException;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Accepts a run's processes, and checks each on a thread of its own. It never uses up the file
 * descriptors that ending the run needs: while they are short, a process waits in the socket's
 * backlog for another to end, and if none does it is turned away, since they may be waiting for it.
 */
final class Connections {
  private record Accepted(
      LiveTraceCheck connection, CompletableFuture<LiveTraceCheck.Result> result) {}

  /** For the symbolizer, the compiler, files that are open for a moment, and ending the run. */
  private static final int SPARE_DESCRIPTORS = 32;

  private static final Duration LONGEST_WAIT = Duration.ofSeconds(5);

  private final TraceSocket socket;
  private final RunDirectory directory;
  private final RunSession.Options options;
  private final Consumer<Finding> onFirstSight;
  private final List<Accepted> all = new ArrayList<>();
  private final List<Accepted> live = new ArrayList<>();
  private final Map<Integer, Integer> countByRank = new HashMap<>();
  private long lastRoom = System.nanoTime();
  private boolean deferring;
  private int turnedAway;
  private @Nullable String shortage;

  Connections(
      TraceSocket socket,
      RunDirectory directory,
      RunSession.Options options,
      Consumer<Finding> onFirstSight) {
    this.socket = socket;
    this.directory = directory;
    this.options = options;
    this.onFirstSight = onFirstSight;
  }

  /** Takes the processes that have connected, and says whether there were or may be any. */
  boolean acceptAll() throws IOException {
    int before = all.size();
    long spare = spareDescriptors();
    for (int worker = 0; worker < socket.workers(); worker++) {
      while (!deferring) {
        SocketChannel channel = socket.accept(worker);
        if (channel == null) {
          break;
        }
        if (spare > 0) {
          follow(
              channel,
              options.workers() == null ? LauncherEnvironment.of(System.getenv()) : worker,
              spare);
        } else {
          turnAway(channel, "out of file descriptors; raise `ulimit -n`");
        }
        spare = spareDescriptors();
      }
    }
    return all.size() > before || deferring;
  }

  /** Whether processes are left waiting, so that the socket stays ready. */
  boolean isDeferring() {
    return deferring;
  }

  /** Whether any trace is still being checked. */
  boolean isBusy() {
    live.removeIf(each -> each.result.isDone());
    return !live.isEmpty();
  }

  /** Whether every trace that is still being checked is of a process that has ended. */
  boolean isOnlyCatchingUp() {
    return live.stream().allMatch(each -> each.result.isDone() || each.connection.isCatchingUp());
  }

  /** Ends each check once it has read what has arrived. It allocates nothing. */
  void hangUp() {
    for (int i = 0; i < live.size(); i++) {
      live.get(i).connection.hangUp();
    }
    for (int i = 0; i < live.size(); i++) {
      while (!live.get(i).result.isDone()) {
        LockSupport.parkNanos(200_000);
      }
    }
  }

  /** Reads what has arrived, and gives what came of each process. */
  List<LiveTraceCheck.Result> finish() {
    boolean more = true;
    while (more) {
      try {
        acceptAll();
        more = deferring;
      } catch (IOException | RuntimeException | Error failure) {
        more = false;
        turnedAway++;
        shortage = FailureMessages.describe(failure);
      }
      hangUp();
    }
    var results = new ArrayList<>(all.stream().map(each -> each.result.join()).toList());
    if (turnedAway > 0) {
      results.add(
          LiveTraceCheck.Result.unchecked(
              "%s of the program's processes went unchecked: %s".formatted(turnedAway, shortage)));
    }
    return results;
  }

  private long spareDescriptors() {
    long spare = Math.max(OpenFiles.spare() - SPARE_DESCRIPTORS, isBusy() ? 0 : 1);
    lastRoom = spare > 0 ? System.nanoTime() : lastRoom;
    deferring = spare <= 0 && System.nanoTime() - lastRoom < LONGEST_WAIT.toNanos();
    return spare;
  }

  private void follow(SocketChannel channel, int rank, long spare) throws IOException {
    int number = countByRank.merge(rank, 1, Integer::sum);
    boolean keepsFileOpen = spare > 16L * (live.size() + 1);
    var connection =
        new LiveTraceCheck(
            channel,
            number,
            new LiveTraceCheck.Setting(directory, options, rank, keepsFileOpen, onFirstSight));
    var result = new CompletableFuture<LiveTraceCheck.Result>();
    Runnable check =
        () -> {
          try {
            result.complete(connection.check());
          } catch (IOException | RuntimeException | Error failure) {
            result.complete(
                LiveTraceCheck.Result.unchecked(
                    "the trace of process %s could not be checked: %s"
                        .formatted(number, FailureMessages.describe(failure))));
          } finally {
            // Even the message may not fit in the heap.
            result.complete(LiveTraceCheck.Result.LOST);
            socket.wake();
          }
        };
    try {
      Thread.ofPlatform().daemon().name("weir-trace-" + number).start(check);
    } catch (OutOfMemoryError noThread) {
      turnAway(channel, FailureMessages.describe(noThread));
      return;
    }
    all.add(new Accepted(connection, result));
    live.add(all.getLast());
  }

  private void turnAway(SocketChannel channel, String why) throws IOException {
    turnedAway++;
    shortage = why;
    channel.close();
  }
}
