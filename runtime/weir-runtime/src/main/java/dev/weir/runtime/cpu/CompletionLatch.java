package dev.weir.runtime.cpu;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/** A point in a {@link QueueExecutor}, which is reached once and records when. */
final class CompletionLatch {
  private final CompletableFuture<Long> nanos = new CompletableFuture<>();

  void reach() {
    nanos.complete(System.nanoTime());
  }

  boolean isReached() {
    return nanos.isDone();
  }

  /** Waits, ignoring interrupts, and returns the time at which it was reached. */
  long await() {
    return nanos.join();
  }

  /** Waits for about this long at most. An interrupt does not end the wait, and stays set. */
  boolean await(long timeoutNanos) {
    boolean interrupted = Thread.interrupted();
    try {
      var _ = nanos.get(timeoutNanos, TimeUnit.NANOSECONDS);
    } catch (InterruptedException _) {
      interrupted = true;
    } catch (TimeoutException | ExecutionException _) {
      // The result below reports the timeout.
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
    return isReached();
  }

  /** The action runs on another thread, so that {@link #reach} may be called under a lock. */
  void whenReached(Runnable action, Executor threads) {
    var _ = nanos.thenRunAsync(action, threads);
  }
}
