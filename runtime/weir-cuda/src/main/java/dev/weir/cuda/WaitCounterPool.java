package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weir.base.failure.FailureCollector;
import dev.weir.vendor.binding.NativeMemory;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * A pool of 32-bit counters in pinned memory, for streams to wait on. The memory is freed only with
 * the context, since a free may wait for the whole device. A counter is never reset, so its next
 * user continues from its value.
 */
final class WaitCounterPool {
  private static final int PAGE = 4_096;

  // Guarded by this.
  private final List<Long> pages = new ArrayList<>();
  private final Deque<MemorySegment> unused = new ArrayDeque<>();

  /** The context must be current. */
  synchronized MemorySegment acquire() {
    if (unused.isEmpty()) {
      long page = CudaMemoryApi.allocatePinned(PAGE);
      pages.add(page);
      NativeMemory.view(page, PAGE, Arena.global())
          .fill((byte) 0)
          .elements(JAVA_INT)
          .forEach(unused::add);
    }
    return unused.pop();
  }

  synchronized void release(MemorySegment counter) {
    unused.push(counter);
  }

  synchronized void close() {
    var failures = new FailureCollector();
    failures.attemptEach(pages, Cu.FREE_HOST::call);
    failures.throwIfAny();
  }
}
