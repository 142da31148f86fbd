package dev.weir.runtime;

import dev.weir.runtime.spi.Memory;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.function.Supplier;

/**
 * A device's allocations, from birth until the last command that uses each has run. The waits here
 * are not the program's, so none is traced. Guarded by the gate.
 */
final class Allocations {
  private record Retired(Allocation allocation, List<SharedFence> lastUses) {}

  /**
   * How many retired allocations one allocation or close looks at, so that each costs a constant.
   */
  private static final int SWEEP_STEP = 4;

  private final Gate gate;
  private final Set<Allocation> open = new LinkedHashSet<>();
  private final Queue<Retired> retired = new ArrayDeque<>();

  Allocations(Gate gate) {
    this.gate = gate;
  }

  /** Out of memory, it waits for closed buffers that are still in use, and tries once more. */
  <M extends Memory> M obtain(Supplier<M> allocate) {
    gate.requireOpen();
    sweep(SWEEP_STEP);
    M memory;
    try {
      memory = gate.outside(allocate);
    } catch (DeviceException full) {
      if (retired.isEmpty()) {
        throw full;
      }
      var pending = new ArrayList<SharedFence>();
      retired.forEach(each -> pending.addAll(each.lastUses));
      await(pending);
      memory = gate.outside(allocate);
    }
    if (gate.isClosed()) {
      memory.close();
      gate.requireOpen();
    }
    return memory;
  }

  void add(Allocation allocation) {
    open.add(allocation);
  }

  List<Allocation> open() {
    return List.copyOf(open);
  }

  /** Releases it once these fences are done; with {@code now}, waits for that. */
  void retire(Allocation allocation, List<SharedFence> lastUses, boolean now) {
    open.remove(allocation);
    if (lastUses.isEmpty()) {
      allocation.release();
      return;
    }
    retired.add(new Retired(allocation, lastUses));
    if (now) {
      await(lastUses);
    } else {
      sweep(SWEEP_STEP);
    }
  }

  /** Releases all that no command uses any more. */
  void sweep() {
    sweep(retired.size());
  }

  private void await(List<SharedFence> fences) {
    fences.forEach(SharedFence::retain);
    try {
      gate.awaitOutside(fences);
    } finally {
      fences.forEach(SharedFence::release);
    }
    sweep();
  }

  private void sweep(int most) {
    var failures = new Failures();
    for (int left = Math.min(most, retired.size()); left > 0; left--) {
      Retired next = retired.remove();
      if (next.lastUses.stream().allMatch(use -> use.fence.isDone())) {
        next.lastUses.forEach(use -> failures.attempt(use::release));
        failures.attempt(next.allocation::release);
      } else {
        retired.add(next);
      }
    }
    failures.throwIfAny();
  }
}
