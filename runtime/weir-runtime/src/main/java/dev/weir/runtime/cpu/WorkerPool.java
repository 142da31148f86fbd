package dev.weir.runtime.cpu;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The threads that run batches on a device's spare cores. After each batch, a worker moves to the
 * oldest launch of the highest priority.
 */
final class WorkerPool {
  private final Executor threads;
  private final int maxWorkers;

  // Guarded by this. There is at most one launch for each running command.
  private final List<CpuLaunch> launches = new ArrayList<>();
  private int active;

  WorkerPool(Executor threads, int maxWorkers) {
    this.threads = threads;
    this.maxWorkers = maxWorkers;
  }

  synchronized void offer(CpuLaunch launch) {
    for (int wanted = launch.batches() - 1; wanted > 0 && active < maxWorkers; wanted--) {
      threads.execute(this::work);
      active++;
    }
    launches.add(launch);
  }

  synchronized void withdraw(CpuLaunch launch) {
    launches.remove(launch);
  }

  private void work() {
    for (CpuLaunch launch = next(); launch != null; launch = next()) {
      if (!launch.runBatch()) {
        withdraw(launch);
      }
    }
  }

  private synchronized @Nullable CpuLaunch next() {
    CpuLaunch best = null;
    for (CpuLaunch launch : launches) {
      if (best == null || launch.priority().compareTo(best.priority()) > 0) {
        best = launch;
      }
    }
    if (best == null) {
      active--;
    }
    return best;
  }
}
