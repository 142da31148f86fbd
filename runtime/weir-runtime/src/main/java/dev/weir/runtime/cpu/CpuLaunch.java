package dev.weir.runtime.cpu;

import dev.weir.runtime.Grid;
import dev.weir.runtime.Priority;
import dev.weir.runtime.element.SegmentScope;
import dev.weir.runtime.guard.UserCodeScope;
import java.util.List;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * One running launch. Its groups are divided into batches, which any thread may take. After the
 * first failure, the remaining groups are skipped.
 */
final class CpuLaunch {
  private final CpuProgram program;
  private final Grid grid;
  private final List<Object> arguments;
  private final Priority priority;
  private final Tiling tiling;
  private final long batchSize;
  private final int batches;
  private final SegmentScope segments = new SegmentScope();
  private final AtomicInteger taken = new AtomicInteger();
  private final Semaphore finishedBatches = new Semaphore(0);
  private final AtomicReference<@Nullable Throwable> failure = new AtomicReference<>();

  CpuLaunch(
      CpuProgram program, Grid grid, List<Object> arguments, int wantedBatches, Priority priority) {
    this.program = program;
    this.grid = grid;
    this.arguments = arguments;
    this.priority = priority;
    tiling = new Tiling(grid, wantedBatches);
    batchSize = Math.max(1, Math.ceilDiv(tiling.count(), wantedBatches));
    batches = (int) Math.ceilDiv(tiling.count(), batchSize);
  }

  Priority priority() {
    return priority;
  }

  int batches() {
    return batches;
  }

  /** Runs one batch, or returns false if all are taken. */
  boolean runBatch() {
    int batch = taken.getAndIncrement();
    if (batch >= batches) {
      return false;
    }
    long first = batch * batchSize;
    try {
      UserCodeScope.KERNEL.run(
          () -> runGroups(first, first + Math.min(batchSize, tiling.count() - first)));
    } catch (Throwable cause) {
      failure.compareAndSet(null, cause);
    } finally {
      finishedBatches.release();
    }
    return true;
  }

  /** Waits for the batches that other threads took, and throws what any of them threw. */
  void finish() throws Throwable {
    finishedBatches.acquireUninterruptibly(batches);
    try (segments) {
      Throwable cause = failure.get();
      if (cause != null) {
        throw cause;
      }
    }
  }

  private void runGroups(long from, long to) {
    try (var group = new CpuGroup(program.kernel(), grid, arguments, tiling, segments)) {
      for (long number = from; number < to && failure.get() == null; number++) {
        group.moveTo(number, program.localFill());
        program.body().accept(group);
      }
    }
  }
}
