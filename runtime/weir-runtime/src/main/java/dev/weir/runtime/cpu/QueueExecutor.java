package dev.weir.runtime.cpu;

import dev.weir.runtime.spi.Observer;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.TreeSet;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs the commands of one CPU queue. They start in the order in which they were enqueued, up to
 * {@code width} at a time, so a width of one makes an in-order queue. A wait blocks everything
 * behind it, and occupies no thread.
 */
final class QueueExecutor {
  private sealed interface QueuedEntry {}

  private record QueuedCommand(long number, Observer.Work work, Observer observer)
      implements QueuedEntry {}

  private record QueuedWait(CompletionLatch latch) implements QueuedEntry {}

  /** Its latch is reached when the commands up to number {@code after} have finished. */
  private record QueuedMark(long after, CompletionLatch latch) implements QueuedEntry {}

  private final Executor threads;
  private final int width;

  // All guarded by this.
  private final Queue<QueuedEntry> pending = new ArrayDeque<>();
  private final Queue<QueuedMark> passed = new ArrayDeque<>();
  private final TreeSet<Long> running = new TreeSet<>();
  private long lastNumber;
  private int workers;
  private @Nullable CompletionLatch blockedOn;

  QueueExecutor(Executor threads, int width) {
    this.threads = threads;
    this.width = width;
  }

  synchronized void run(Observer.Work work, Observer observer) {
    add(new QueuedCommand(++lastNumber, work, observer));
  }

  synchronized void await(CompletionLatch latch) {
    if (!latch.isReached()) {
      add(new QueuedWait(latch));
    }
  }

  synchronized CompletionLatch mark() {
    var latch = new CompletionLatch();
    if (isIdle()) {
      latch.reach();
    } else {
      add(new QueuedMark(lastNumber, latch));
    }
    return latch;
  }

  synchronized boolean isIdle() {
    return pending.isEmpty() && running.isEmpty();
  }

  /** Waits for its commands, without starting another thread. */
  void drain() {
    var latch = new CompletionLatch();
    synchronized (this) {
      if (isIdle()) {
        return;
      }
      pending.add(new QueuedMark(lastNumber, latch));
    }
    var _ = latch.await();
  }

  /** An in-order executor on the same threads. */
  QueueExecutor sibling() {
    return new QueueExecutor(threads, 1);
  }

  /**
   * The worker starts first. If no thread is available, the entry is rejected, and nobody waits for
   * it in vain.
   */
  private void add(QueuedEntry entry) {
    if (blockedOn == null) {
      startWorker();
    }
    pending.add(entry);
  }

  private void startWorker() {
    if (workers < width) {
      threads.execute(this::work);
      workers++;
    }
  }

  private void startWorkerIfPending() {
    try {
      if (!pending.isEmpty()) {
        startWorker();
      }
    } catch (OutOfMemoryError _) {
      // No thread is available, so the calling worker will run the rest itself.
    }
  }

  private void resume(CompletionLatch reached) {
    synchronized (this) {
      if (blockedOn != reached) {
        return;
      }
      blockedOn = null;
      if (workers == width) {
        return;
      }
      workers++;
    }
    work();
  }

  private void work() {
    for (QueuedCommand command = next(null); command != null; command = next(command)) {
      command.observer.watch(command.work);
      // A command may leave its thread interrupted, which must not reach the next one.
      var _ = Thread.interrupted();
    }
  }

  /** Finishes one command and takes the next. If there is none, the calling worker must exit. */
  private synchronized @Nullable QueuedCommand next(@Nullable QueuedCommand ended) {
    if (ended != null) {
      running.remove(ended.number);
    }
    reachMarks();
    while (!pending.isEmpty() && !isBlocked(pending.element())) {
      switch (pending.remove()) {
        case QueuedWait _ -> {}
        case QueuedMark mark -> {
          passed.add(mark);
          reachMarks();
        }
        case QueuedCommand command -> {
          running.add(command.number);
          startWorkerIfPending();
          return command;
        }
      }
    }
    workers--;
    return null;
  }

  private boolean isBlocked(QueuedEntry entry) {
    if (!(entry instanceof QueuedWait wait) || wait.latch.isReached()) {
      blockedOn = null;
      return false;
    }
    if (blockedOn != wait.latch) {
      blockedOn = wait.latch;
      wait.latch.whenReached(() -> resume(wait.latch), threads);
    }
    return true;
  }

  private void reachMarks() {
    while (!passed.isEmpty() && (running.isEmpty() || running.first() > passed.element().after)) {
      passed.remove().latch.reach();
    }
  }
}
