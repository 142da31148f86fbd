package dev.weir.run;

import dev.weir.base.rank.LauncherEnvironment;
import dev.weir.results.FailureMessages;
import dev.weir.run.posix.OpenFiles;
import java.io.IOException;
import java.io.OutputStream;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * Accepts the connections of a run's processes, and checks each one's trace on a thread of its own.
 *
 * <p>It never uses up the file descriptors that ending the run needs. While they are short, a new
 * process waits in the socket's backlog for another to end. If none ends soon, the new one is
 * rejected, since the others may be waiting for it.
 */
final class TraceConnections {
  private record RunningCheck(
      LiveTraceCheck connection, CompletableFuture<LiveTraceCheck.ProcessResult> result) {}

  /** For the symbolizer, the compiler, files that are open for a moment, and ending the run. */
  private static final int SPARE_DESCRIPTORS = 32;

  private static final Duration MAX_DEFERRAL = Duration.ofSeconds(5);

  private final TraceSocket socket;
  private final LiveTraceCheck.RunScope scope;
  private final List<RunningCheck> all = new ArrayList<>();
  private final List<RunningCheck> live = new ArrayList<>();
  private final Map<Integer, Integer> countByRank = new HashMap<>();
  private long lastSpareNanos = System.nanoTime();
  private boolean deferring;
  private int rejected;
  private @Nullable String rejectionCause;

  TraceConnections(TraceSocket socket, LiveTraceCheck.RunScope scope) {
    this.socket = socket;
    this.scope = scope;
  }

  /** Opens a connection of Weir's own, over which a hook sends one more trace. */
  OutputStream connect() throws IOException {
    SocketChannel channel = SocketChannel.open(UnixDomainSocketAddress.of(socket.path(0)));
    try {
      acceptAll();
    } catch (IOException | RuntimeException failure) {
      channel.close();
      throw failure;
    }
    return Channels.newOutputStream(channel);
  }

  /** Accepts the processes that have connected. Returns whether there were, or may be, any. */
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
          startCheck(
              channel,
              scope.options().workers() == null
                  ? LauncherEnvironment.rank(System.getenv())
                  : worker,
              spare);
        } else {
          reject(channel, "out of file descriptors; raise `ulimit -n`");
        }
        spare = spareDescriptors();
      }
    }
    return all.size() > before || deferring;
  }

  /** Whether processes are being left in the backlog, so that the socket is always ready. */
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

  /** Reads what has arrived, and returns the result for each process. */
  List<LiveTraceCheck.ProcessResult> finish() {
    boolean more = true;
    while (more) {
      try {
        acceptAll();
        more = deferring;
      } catch (IOException | RuntimeException | Error failure) {
        more = false;
        rejected++;
        rejectionCause = FailureMessages.describe(failure);
      }
      hangUp();
    }
    var results = new ArrayList<>(all.stream().map(each -> each.result.join()).toList());
    if (rejected > 0) {
      results.add(
          LiveTraceCheck.ProcessResult.unchecked(
              "%s of the program's processes went unchecked: %s"
                  .formatted(rejected, rejectionCause)));
    }
    return results;
  }

  private long spareDescriptors() {
    long spare = Math.max(OpenFiles.spare() - SPARE_DESCRIPTORS, isBusy() ? 0 : 1);
    lastSpareNanos = spare > 0 ? System.nanoTime() : lastSpareNanos;
    deferring = spare <= 0 && System.nanoTime() - lastSpareNanos < MAX_DEFERRAL.toNanos();
    return spare;
  }

  private void startCheck(SocketChannel channel, int rank, long spare) throws IOException {
    int number = countByRank.merge(rank, 1, Integer::sum);
    boolean keepsFileOpen = spare > 16L * (live.size() + 1);
    var connection = new LiveTraceCheck(channel, number, rank, keepsFileOpen, scope);
    var result = new CompletableFuture<LiveTraceCheck.ProcessResult>();
    Runnable check =
        () -> {
          try {
            result.complete(connection.check());
          } catch (IOException | RuntimeException | Error failure) {
            result.complete(
                LiveTraceCheck.ProcessResult.unchecked(
                    "the trace of process %s could not be checked: %s"
                        .formatted(number, FailureMessages.describe(failure))));
          } finally {
            // Even the message may not fit in the heap.
            result.complete(LiveTraceCheck.ProcessResult.OUT_OF_MEMORY);
            socket.wake();
          }
        };
    try {
      Thread.ofPlatform().daemon().name("weir-trace-" + number).start(check);
    } catch (OutOfMemoryError noThread) {
      reject(channel, FailureMessages.describe(noThread));
      return;
    }
    all.add(new RunningCheck(connection, result));
    live.add(all.getLast());
  }

  private void reject(SocketChannel channel, String cause) throws IOException {
    rejected++;
    rejectionCause = cause;
    channel.close();
  }
}
