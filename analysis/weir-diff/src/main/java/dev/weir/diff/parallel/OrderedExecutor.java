package dev.weir.diff.parallel;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinTask;

/**
 * Runs indexed tasks on a thread pool, and returns their results in index order. A task may itself
 * call {@link #map}.
 */
public final class OrderedExecutor implements AutoCloseable {
  /** A task that is identified by its index. */
  @FunctionalInterface
  public interface IndexedTask<T> {
    /** Runs the task with this index. */
    T run(int index) throws IOException;
  }

  private final ForkJoinPool pool;

  /** Starts a pool with the given parallelism. */
  public OrderedExecutor(int threads) {
    pool = new ForkJoinPool(threads);
  }

  /**
   * Runs the tasks 0 to {@code count - 1}. If several fail, it throws the failure with the lowest
   * index, whichever happened first.
   */
  public <T> List<T> map(int count, IndexedTask<T> task) throws IOException {
    if (count == 1) {
      return List.of(runCatchingMmapErrors(task, 0));
    }
    var tasks = new ArrayList<ForkJoinTask<T>>(count);
    for (int i = 0; i < count; i++) {
      int index = i;
      tasks.add(pool.submit(() -> runUnchecked(task, index)));
    }
    var results = new ArrayList<T>(count);
    try {
      tasks.forEach(each -> results.add(each.join()));
    } catch (UncheckedIOException failure) {
      throw failure.getCause();
    } finally {
      tasks.forEach(each -> each.cancel(false));
    }
    return results;
  }

  @Override
  public void close() {
    pool.shutdown();
  }

  private static <T> T runUnchecked(IndexedTask<T> task, int index) {
    try {
      return runCatchingMmapErrors(task, index);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  /** The JVM throws {@link InternalError} when a mapped file is truncated, or its disk fails. */
  private static <T> T runCatchingMmapErrors(IndexedTask<T> task, int index) throws IOException {
    try {
      return task.run(index);
    } catch (InternalError fault) {
      throw new IOException("a file became shorter, or its disk failed, while it was read", fault);
    }
  }
}
