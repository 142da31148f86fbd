package dev.weir.opencl;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Assigns made-up addresses to OpenCL buffers, which have none. The sanitizer needs addresses to
 * see that two wrappers share bytes. A buffer keeps its address for as long as Weir refers to it.
 */
final class SyntheticAddresses {
  private static final int MEMORY_SIZE = 0x1102;

  /** Shared by all contexts, so that a reopened device does not repeat an address in the trace. */
  private static final AtomicLong NEXT = new AtomicLong(1L << 32);

  private record AssignedAddress(long address, int references) {}

  private final Map<Long, AssignedAddress> byBuffer = new HashMap<>();

  synchronized long acquire(long buffer) {
    AssignedAddress assigned = byBuffer.get(buffer);
    if (assigned == null) {
      assigned =
          new AssignedAddress(NEXT.getAndAdd(Cl.GET_MEMORY_INFO.queryLong(buffer, MEMORY_SIZE)), 0);
    }
    byBuffer.put(buffer, new AssignedAddress(assigned.address, assigned.references + 1));
    return assigned.address;
  }

  synchronized void release(long buffer) {
    byBuffer.computeIfPresent(
        buffer,
        (_, assigned) ->
            assigned.references == 1
                ? null
                : new AssignedAddress(assigned.address, assigned.references - 1));
  }
}
