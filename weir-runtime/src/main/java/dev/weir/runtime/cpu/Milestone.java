package dev.weir.runtime.cpu;

import dev.weir.runtime.DeviceException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** A point in a {@link Schedule}, reached once. */
final class Milestone {
  /** When it was reached, and what had failed by then. */
  record Arrival(long nanos, @Nullable DeviceException failure) {}

  private final CompletableFuture<Arrival> arrival = new CompletableFuture<>();

  void reach(@Nullable DeviceException failure) {
    arrival.complete(new Arrival(System.nanoTime(), failure));
  }

  boolean isReached() {
    return arrival.isDone();
  }

  /** Waits, whatever interrupts come. */
  Arrival await() {
    return arrival.join();
  }

  /** The action runs on another thread, so that {@link #reach} may be called under a lock. */
  void whenReached(Runnable action, Executor threads) {
    var _ = arrival.thenRunAsync(action, threads);
  }
}
