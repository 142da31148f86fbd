package dev.weir.diff.compare;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.ForkJoinTask;

/** Does numbered tasks on some threads, and gives their results in order. Tasks may use it too. */
final class OrderedExecutor implements AutoCloseable {
  @FunctionalInterface
  interface Task<T> {
    T run(int number) throws IOException;
  }

  private final ForkJoinPool pool;

  OrderedExecutor(int threads) {
    pool = new ForkJoinPool(threads);
  }

  /** Of several failures it throws the first in order, whichever came first in time. */
  <T> List<T> map(int count, Task<T> task) throws IOException {
    if (count == 1) {
      return List.of(guarded(task, 0));
    }
    var tasks = new ArrayList<ForkJoinTask<T>>(count);
    for (int i = 0; i < count; i++) {
      int number = i;
      tasks.add(pool.submit(() -> unchecked(task, number)));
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

  private static <T> T unchecked(Task<T> task, int number) {
    try {
      return guarded(task, number);
    } catch (IOException failure) {
      throw new UncheckedIOException(failure);
    }
  }

  /** This is how the JVM reports a mapped file that is cut short, or whose disk fails. */
  private static <T> T guarded(Task<T> task, int number) throws IOException {
    try {
      return task.run(number);
    } catch (InternalError fault) {
      throw new IOException("a file became shorter, or its disk failed, while it was read", fault);
    }
  }
}
