package dev.weir.runtime.cpu;

import dev.weir.runtime.Grid;
import dev.weir.runtime.Priority;
import java.util.List;

/**
 * Spreads one stream's launches over the cores. The stream's own thread works too, so a launch ends
 * even while every helper is busy elsewhere.
 */
record ParallelDispatch(WorkerPool helpers, Priority priority, int cores) {
  /**
   * More batches than cores, so that uneven work evens out and a helper can turn to urgent work.
   */
  private static final int BATCHES_PER_CORE = 8;

  void run(CpuProgram program, Grid grid, List<Object> arguments) throws Throwable {
    int batches = cores == 1 ? 1 : cores * BATCHES_PER_CORE;
    var launch = new CpuLaunch(program, grid, arguments, batches, priority);
    boolean shared = launch.batches() > 1;
    if (shared) {
      helpers.offer(launch);
    }
    while (launch.runBatch()) {}
    if (shared) {
      helpers.withdraw(launch);
    }
    launch.finish();
  }
}
