package dev.weir.runtime;

import dev.weir.runtime.failure.Failures;
import dev.weir.runtime.pool.Block;
import dev.weir.trace.Origin;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a graph allocates as it is captured. A block that one branch frees serves that branch again,
 * whole, and nothing goes back to the pool before the graph is closed. Guarded by the gate.
 */
final class GraphMemory {
  private static final class Tenancy {
    final Block block;
    final int branch;
    boolean usedElsewhere;
    boolean recorded;

    Tenancy(Block block, int branch) {
      this.block = block;
      this.branch = branch;
    }
  }

  private final Holdings owner;
  private final Reserve reserve;
  private final Map<Allocation, Tenancy> open = new LinkedHashMap<>();
  private final Map<Integer, NavigableMap<Long, Deque<Block>>> spare = new HashMap<>();

  GraphMemory(Holdings owner, String graph, String site) {
    this.owner = owner;
    reserve = new Reserve(owner, "graph " + graph, site);
  }

  Allocation allocate(int branch, String name, long bytes) {
    NavigableMap<Long, Deque<Block>> bySize = spareOn(branch);
    var fit = bySize.ceilingEntry(owner.core.memory.sizes.block(bytes));
    Block block = fit == null ? reserve.extend(name, bytes) : fit.getValue().remove();
    if (fit != null && fit.getValue().isEmpty()) {
      bySize.remove(fit.getKey());
    }
    var allocation =
        new Allocation(owner, name, bytes, new Ground.Reserved(reserve, block, 0, false), null);
    open.put(allocation, new Tenancy(block, branch));
    return allocation;
  }

  void usedOn(int branch, Allocation allocation) {
    Tenancy tenancy = open.get(allocation);
    if (tenancy != null && tenancy.branch != branch) {
      tenancy.usedElsewhere = true;
    }
  }

  void recorded(Allocation allocation) {
    Tenancy tenancy = open.get(allocation);
    if (tenancy != null) {
      tenancy.recorded = true;
    }
  }

  void free(int branch, Allocation allocation) {
    Tenancy tenancy = open.remove(allocation);
    if (tenancy != null && tenancy.branch == branch && !tenancy.recorded) {
      keep(tenancy);
    }
  }

  void close(Allocation allocation) {
    Tenancy tenancy = open.remove(allocation);
    if (tenancy != null && !tenancy.usedElsewhere) {
      keep(tenancy);
    }
  }

  /** Closes the buffers that are left, and gives the memory back for when its users are done. */
  void release(@Nullable Origin origin) {
    var failures = new Failures();
    failures.attemptEach(open.keySet(), allocation -> allocation.close(origin));
    open.clear();
    spare.clear();
    failures.attempt(reserve::release);
    failures.throwIfAny();
  }

  private void keep(Tenancy tenancy) {
    spareOn(tenancy.branch)
        .computeIfAbsent(tenancy.block.bytes(), _ -> new ArrayDeque<>())
        .push(tenancy.block);
  }

  private NavigableMap<Long, Deque<Block>> spareOn(int branch) {
    return spare.computeIfAbsent(branch, _ -> new TreeMap<>());
  }
}
