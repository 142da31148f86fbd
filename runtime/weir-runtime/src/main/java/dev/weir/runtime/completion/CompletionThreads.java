package dev.weir.runtime.completion;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Executor;
import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * The threads that wait for fences and run dependent stages, shared by all devices. They are
 * platform threads, so that stages and virtual threads that compute for long cannot starve them.
 */
final class CompletionThreads {
  /** About how long a stage runs that does no real work. */
  static final long BRIEF_NANOS = 100_000;

  private static final Executor POOL =
      new ThreadPoolExecutor(
          0,
          Integer.MAX_VALUE,
          5,
          SECONDS,
          new SynchronousQueue<>(),
          Thread.ofPlatform()
              .daemon()
              .inheritInheritableThreadLocals(false)
              .name("weir-completion-", 1)
              .factory());

  private CompletionThreads() {}

  static void execute(Runnable task) {
    POOL.execute(task);
  }

  /**
   * Publishes a future, with its dependents on another thread. It returns once the future has a
   * result and the dependents have finished, have blocked, or have run for {@code patienceNanos}.
   * So a burst of quick stages shares a few threads, and a slow stage keeps a thread to itself.
   */
  static void publish(CompletionFuture future, long patienceNanos) {
    if (future.isPublished()) {
      return;
    }
    var finished = new CountDownLatch(1);
    var runner = new AtomicReference<@Nullable Thread>();
    POOL.execute(
        () -> {
          runner.set(Thread.currentThread());
          future.publish();
          finished.countDown();
        });
    boolean interrupted = false;
    for (long patience = patienceNanos; ; ) {
      try {
        if (finished.await(BRIEF_NANOS, NANOSECONDS)) {
          break;
        }
      } catch (InterruptedException _) {
        interrupted = true;
      }
      if (future.isPublished()) {
        patience -= BRIEF_NANOS;
        if (patience <= 0 || isBlocked(runner.get())) {
          break;
        }
      }
    }
    if (interrupted) {
      Thread.currentThread().interrupt();
    }
  }

  private static boolean isBlocked(@Nullable Thread thread) {
    return thread != null && thread.getState() != Thread.State.RUNNABLE;
  }
}
