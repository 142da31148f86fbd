package dev.weir.runtime.cpu;

import dev.weir.runtime.spi.Observer;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.TreeSet;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs one stream's steps. Commands start in the order given, up to {@code width} at a time, so a
 * width of one is an in-order stream. A wait holds back all behind it, and holds no thread.
 */
final class QueueExecutor {
  private sealed interface Entry {}

  private record Task(long number, Observer.Work work, Observer observer) implements Entry {}

  private record Wait(CompletionLatch milestone) implements Entry {}

  /** Reached when the commands up to {@code after} are over. */
  private record Mark(long after, CompletionLatch milestone) implements Entry {}

  private final Executor threads;
  private final int width;

  // All guarded by this.
  private final Queue<Entry> pending = new ArrayDeque<>();
  private final Queue<Mark> passed = new ArrayDeque<>();
  private final TreeSet<Long> running = new TreeSet<>();
  private long given;
  private int workers;
  private @Nullable CompletionLatch blockedOn;

  QueueExecutor(Executor threads, int width) {
    this.threads = threads;
    this.width = width;
  }

  synchronized void run(Observer.Work work, Observer observer) {
    add(new Task(++given, work, observer));
  }

  synchronized void await(CompletionLatch milestone) {
    if (!milestone.isReached()) {
      add(new Wait(milestone));
    }
  }

  synchronized CompletionLatch mark() {
    var milestone = new CompletionLatch();
    if (isIdle()) {
      milestone.reach();
    } else {
      add(new Mark(given, milestone));
    }
    return milestone;
  }

  synchronized boolean isIdle() {
    return pending.isEmpty() && running.isEmpty();
  }

  /** Waits for its commands, and needs no thread to do so. */
  void drain() {
    var milestone = new CompletionLatch();
    synchronized (this) {
      if (isIdle()) {
        return;
      }
      pending.add(new Mark(given, milestone));
    }
    var _ = milestone.await();
  }

  /** An in-order schedule on the same threads. */
  QueueExecutor sibling() {
    return new QueueExecutor(threads, 1);
  }

  /** Hires first: if no thread can be had, the step is refused, and nobody waits for it in vain. */
  private void add(Entry step) {
    if (blockedOn == null) {
      hire();
    }
    pending.add(step);
  }

  private void hire() {
    if (workers < width) {
      threads.execute(this::work);
      workers++;
    }
  }

  private void hireForTheRest() {
    try {
      if (!pending.isEmpty()) {
        hire();
      }
    } catch (OutOfMemoryError _) {
      // No thread is to be had, so the calling worker will run the rest in turn.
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
    for (Task command = next(null); command != null; command = next(command)) {
      command.observer.watch(command.work);
      // A command may leave its thread interrupted, which must not reach the next one.
      var _ = Thread.interrupted();
    }
  }

  /** Ends one command and takes the next; with none to take, the calling worker has left. */
  private synchronized @Nullable Task next(@Nullable Task ended) {
    if (ended != null) {
      running.remove(ended.number);
    }
    reachMarks();
    while (!pending.isEmpty() && !isBlocked(pending.element())) {
      switch (pending.remove()) {
        case Wait _ -> {}
        case Mark mark -> {
          passed.add(mark);
          reachMarks();
        }
        case Task command -> {
          running.add(command.number);
          hireForTheRest();
          return command;
        }
      }
    }
    workers--;
    return null;
  }

  private boolean isBlocked(Entry step) {
    if (!(step instanceof Wait wait) || wait.milestone.isReached()) {
      blockedOn = null;
      return false;
    }
    if (blockedOn != wait.milestone) {
      blockedOn = wait.milestone;
      wait.milestone.whenReached(() -> resume(wait.milestone), threads);
    }
    return true;
  }

  private void reachMarks() {
    while (!passed.isEmpty() && (running.isEmpty() || running.first() > passed.element().after)) {
      passed.remove().milestone.reach();
    }
  }
}
