package dev.weir.runtime.cpu;

import dev.weir.runtime.Grid;
import dev.weir.runtime.Priority;
import java.util.List;

/**
 * Runs one stream's launches on many cores. The stream's own thread works too, so a launch finishes
 * even while all the pool's workers are busy.
 */
record ParallelDispatch(WorkerPool workers, Priority priority, int cores) {
  /**
   * There are more batches than cores, so that uneven work evens out and a worker can move to a
   * more urgent launch.
   */
  private static final int BATCHES_PER_CORE = 8;

  void run(CpuProgram program, Grid grid, List<Object> arguments) throws Throwable {
    int batches = cores == 1 ? 1 : cores * BATCHES_PER_CORE;
    var launch = new CpuLaunch(program, grid, arguments, batches, priority);
    boolean shared = launch.batches() > 1;
    if (shared) {
      workers.offer(launch);
    }
    while (launch.runBatch()) {}
    if (shared) {
      workers.withdraw(launch);
    }
    launch.finish();
  }
}
