package dev.weir.runtime.cpu;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A device's spare cores. After each batch they turn to the oldest launch of the highest priority.
 */
final class WorkerPool {
  private final Executor threads;
  private final int most;

  // Guarded by this. There is at most one launch for each running command.
  private final List<CpuLaunch> launches = new ArrayList<>();
  private int active;

  WorkerPool(Executor threads, int most) {
    this.threads = threads;
    this.most = most;
  }

  synchronized void offer(CpuLaunch launch) {
    for (int wanted = launch.batches() - 1; wanted > 0 && active < most; wanted--) {
      threads.execute(this::help);
      active++;
    }
    launches.add(launch);
  }

  synchronized void withdraw(CpuLaunch launch) {
    launches.remove(launch);
  }

  private void help() {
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
