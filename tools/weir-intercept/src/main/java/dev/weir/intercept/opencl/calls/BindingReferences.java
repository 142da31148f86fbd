package dev.weir.intercept.opencl.calls;

import dev.weir.intercept.opencl.command.MemoryEffects;
import dev.weir.intercept.opencl.memory.RegionAccess;
import dev.weir.intercept.opencl.queue.EventObject;
import dev.weir.intercept.translate.StridedRegion;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Follows what JOCL keeps until a transfer is complete: its event, and its {@code ByteBuffer}.
 *
 * <p>JOCL's wait is not order for the program, but it does make it safe to drop the buffer. So once
 * JOCL has released a buffer and the garbage collector has run, a command at the same addresses may
 * be using either that buffer or a new one, and only the first is a race.
 */
final class BindingReferences {
  private final TransferObservations observations;
  private final Map<EventObject, List<RegionAccess>> kept = new HashMap<>();

  /** The accesses whose buffers have been released since the last garbage collection. */
  private final Set<RegionAccess> released = new HashSet<>();

  BindingReferences(TransferObservations observations) {
    this.observations = observations;
  }

  void keep(EventObject event, MemoryEffects command) {
    event.markBindingReference();
    kept.put(event, command.plainHostAccesses());
  }

  void release(EventObject event) {
    List<RegionAccess> accesses = kept.remove(event);
    if (accesses != null) {
      released.addAll(accesses);
    }
    event.releaseBindingReference();
  }

  void onGarbageCollection() {
    for (RegionAccess access : released) {
      StridedRegion region = access.region();
      access.object().markMaybeReused(region.start(), region.start() + region.span());
      observations.recordPossibleReuse();
    }
    released.clear();
  }
}
