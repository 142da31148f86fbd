package dev.weir.runtime.completion;

import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.SequencedSet;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.TimeUnit;

/**
 * The completions that have ended, and whose futures stay incomplete until the program looks.
 *
 * <p>{@code allOf}, {@code anyOf} and {@code thenCompose} attach to a future with no call that can
 * be overridden, so one thread polls for dependents. It publishes one future at a time, for all
 * devices, so that an {@code anyOf} has left its losers before they are looked at. It holds them
 * strongly, since a future may be the only reference to a stage that must still run.
 */
final class UnobservedCompletions {
  private static final int MAX_KEPT = 16_384;

  /** How long a stage that computes may keep the next future waiting. */
  private static final long PATIENCE_NANOS = 10_000_000;

  private static final long MIN_PAUSE_NANOS = 500_000;
  private static final long MAX_PAUSE_NANOS = 10_000_000;

  private static final BlockingQueue<Completion> ARRIVALS = new LinkedBlockingQueue<>();

  static {
    Thread.ofPlatform()
        .daemon()
        .inheritInheritableThreadLocals(false)
        .name("weir-completion-poller")
        .start(new UnobservedCompletions()::run);
  }

  private final SequencedSet<Completion> kept = new LinkedHashSet<>();

  private UnobservedCompletions() {}

  static void add(Completion completion) {
    ARRIVALS.add(completion);
  }

  private void run() {
    long pauseNanos = MIN_PAUSE_NANOS;
    long nextScan = System.nanoTime();
    while (true) {
      long waitNanos = kept.isEmpty() ? Long.MAX_VALUE : nextScan - System.nanoTime();
      for (Completion arrival : awaitArrivals(waitNanos)) {
        pauseNanos = MIN_PAUSE_NANOS;
        if (!tryRelease(arrival)) {
          keep(arrival);
        }
      }
      if (System.nanoTime() - nextScan >= 0) {
        kept.removeIf(UnobservedCompletions::tryRelease);
        // A scan takes about 50 ns for each future, so this keeps to a twentieth of a core.
        nextScan = System.nanoTime() + pauseNanos + 1_000L * kept.size();
        pauseNanos = Math.min(pauseNanos + pauseNanos / 8, MAX_PAUSE_NANOS);
      }
    }
  }

  private static List<Completion> awaitArrivals(long nanos) {
    var arrivals = new ArrayList<Completion>();
    try {
      Completion first = ARRIVALS.poll(nanos, TimeUnit.NANOSECONDS);
      if (first != null) {
        arrivals.add(first);
        ARRIVALS.drainTo(arrivals);
      }
    } catch (InterruptedException _) {
      // Futures must end, so nothing stops this thread.
    }
    return arrivals;
  }

  private void keep(Completion completion) {
    kept.add(completion);
    if (kept.size() <= MAX_KEPT) {
      return;
    }
    Completion oldest = kept.removeFirst();
    if (tryRelease(oldest)) {
      return;
    }
    if (oldest.wouldAddOrder()) {
      oldest.warnUnchecked(
          "more than %s futures have ended that the program never used, so the oldest count as waits and may hide a race; make a future only to use it"
              .formatted(MAX_KEPT));
    }
    oldest.watcher().assumeObserved(oldest);
    CompletionThreads.publish(oldest.future, PATIENCE_NANOS);
  }

  /** Publishes a completion if the program awaits it, or if nothing depends on when it looks. */
  private static boolean tryRelease(Completion completion) {
    CompletionWatcher watcher = completion.watcher();
    if (completion.isAwaited()) {
      watcher.observe(completion);
    } else if (completion.future.isPublished()
        || !completion.needsObservation()
        || watcher.isClosed()) {
      watcher.forget(completion);
    } else {
      return false;
    }
    CompletionThreads.publish(completion.future, PATIENCE_NANOS);
    return true;
  }
}
