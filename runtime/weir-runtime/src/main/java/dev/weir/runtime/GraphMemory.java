package dev.weir.runtime;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.pool.Block;
import dev.weir.trace.Origin;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * What a graph allocates as it is captured. A freed block serves again, whole, on any branch that
 * follows its free, and nothing goes back to the pool before the graph is closed. Guarded by the
 * gate.
 */
final class GraphMemory {
  /** How many spare blocks a request looks at before it takes a new one. */
  private static final int GLANCE = 256;

  /** A block, and the commands that its next tenant must follow. */
  private record Spare(Block block, Map<Integer, Integer> after) {}

  /** A buffer's hold on what was spare, the commands that use it, and its recorded branches. */
  private record Tenancy(Spare spare, Map<Integer, Integer> uses, Set<Integer> recorded) {}

  private final Holdings owner;
  private final Reserve reserve;
  private final CapturedOrder order;
  private final Map<Allocation, Tenancy> open = new LinkedHashMap<>();
  private final NavigableMap<Long, Deque<Spare>> spares = new TreeMap<>();

  GraphMemory(Holdings owner, String graph, String site, CapturedOrder order) {
    this.owner = owner;
    this.order = order;
    reserve = new Reserve(owner, "graph " + graph, site);
  }

  Allocation allocate(int branch, String name, long bytes) {
    Spare spare = take(branch, owner.core.memory.sizes.blockBytes(bytes));
    if (spare == null) {
      spare = new Spare(reserve.extend(name, bytes), Map.of());
    }
    var allocation =
        new Allocation(
            owner, name, bytes, new Ground.Reserved(reserve, spare.block, 0, false), null);
    open.put(allocation, new Tenancy(spare, new HashMap<>(), new HashSet<>()));
    return allocation;
  }

  boolean isSecondHand(Allocation allocation) {
    Tenancy tenancy = open.get(allocation);
    return tenancy != null && !tenancy.spare.after.isEmpty();
  }

  /** The branch's latest command uses it. */
  void usedOn(int branch, Allocation allocation) {
    Tenancy tenancy = open.get(allocation);
    if (tenancy != null) {
      CapturedOrder.join(tenancy.uses, order.position(branch));
    }
  }

  void record(int branch, Allocation allocation, boolean record) {
    Tenancy tenancy = open.get(allocation);
    if (tenancy != null && record) {
      tenancy.recorded.add(branch);
    } else if (tenancy != null) {
      tenancy.recorded.remove(branch);
    }
  }

  void free(int branch, Allocation allocation) {
    Tenancy tenancy = open.remove(allocation);
    if (tenancy != null) {
      var after = new HashMap<>(order.position(branch));
      tenancy.recorded.forEach(other -> CapturedOrder.join(after, order.position(other)));
      keep(tenancy, after);
    }
  }

  void close(Allocation allocation) {
    Tenancy tenancy = open.remove(allocation);
    if (tenancy != null) {
      keep(tenancy, tenancy.uses);
    }
  }

  /** Closes the buffers that are left, and gives the memory back for when its users are done. */
  void release(@Nullable Origin origin) {
    var failures = new FailureCollector();
    failures.attemptEach(open.keySet(), allocation -> allocation.close(origin));
    open.clear();
    spares.clear();
    failures.attempt(reserve::release);
    failures.throwIfAny();
  }

  private void keep(Tenancy tenancy, Map<Integer, Integer> after) {
    Block block = tenancy.spare.block;
    CapturedOrder.join(after, tenancy.spare.after);
    spares.computeIfAbsent(block.bytes(), _ -> new ArrayDeque<>()).add(new Spare(block, after));
  }

  private @Nullable Spare take(int branch, long bytes) {
    int left = GLANCE;
    for (var sizes = spares.tailMap(bytes, true).values().iterator();
        sizes.hasNext() && left > 0; ) {
      Deque<Spare> alike = sizes.next();
      for (var each = alike.iterator(); each.hasNext() && left-- > 0; ) {
        Spare spare = each.next();
        if (order.follows(branch, spare.after)) {
          each.remove();
          if (alike.isEmpty()) {
            sizes.remove();
          }
          return spare;
        }
      }
    }
    return null;
  }
}
