package dev.weir.runtime.memory;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.tracing.DeviceTracer;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.runtime.tracing.TraceIds;
import dev.weir.trace.Space;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The open allocations and the arenas of one owner. Guarded by the device's lock. */
public final class OwnedMemory {
  final OwnerStatus owner;
  final Set<MemoryArena> arenas = new LinkedHashSet<>();

  private final DeviceTracer tracer;
  private final TraceIds ids;

  /** The allocations form an intrusive list, since a set would double the cost of each. */
  private @Nullable BufferAllocation newest;

  public OwnedMemory(OwnerStatus owner, DeviceTracer tracer) {
    this.owner = owner;
    this.tracer = tracer;
    ids = tracer.ids();
  }

  /** Creates a buffer on someone else's memory. Closing it waits for its commands. */
  public BufferAllocation wrap(
      String name, long bytes, Memory memory, HostWaiter waiter, TraceEmitter trace) {
    var store = new WrappedStore(memory, new PendingWork(), waiter);
    BufferAllocation allocation = add(name, bytes, store, trace.callSite());
    trace.alloc(allocation, null);
    return allocation;
  }

  /** Closes every allocation, newest first, and then releases the arenas. */
  public void closeAll(TraceEmitter trace, FailureCollector failures) {
    failures.attemptEach(allocations(), allocation -> allocation.closeWithHolder(trace));
    failures.attemptEach(arenas, MemoryArena::release);
  }

  /** Creates an allocation. The caller traces it. */
  BufferAllocation add(String name, long bytes, BackingStore store, @Nullable String tracedSite) {
    HostAccessTracker hostAccesses =
        store.space() == Space.HOST ? new HostAccessTracker(store, tracer) : null;
    var allocation =
        new BufferAllocation(this, ids.bufferCounter(name), bytes, store, hostAccesses, tracedSite);
    if (newest != null) {
      newest.newer = allocation;
      allocation.older = newest;
    }
    newest = allocation;
    return allocation;
  }

  void remove(BufferAllocation allocation) {
    if (allocation.older != null) {
      allocation.older.newer = allocation.newer;
    }
    if (allocation.newer != null) {
      allocation.newer.older = allocation.older;
    } else {
      newest = allocation.older;
    }
    allocation.older = null;
    allocation.newer = null;
  }

  /** The open allocations, newest first. */
  List<BufferAllocation> allocations() {
    var open = new ArrayList<BufferAllocation>();
    for (BufferAllocation each = newest; each != null; each = each.older) {
      open.add(each);
    }
    return open;
  }
}
