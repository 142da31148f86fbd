package dev.weir.cuda;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.weir.base.failure.FailureCollector;
import dev.weir.vendor.binding.NativeLibrary;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;

/**
 * Words of pinned memory that streams wait on. They are freed only with the context, since a free
 * may wait for the whole device. A word never goes back, so its next user starts from its value.
 */
final class WaitFlagPool {
  private static final int PAGE = 4_096;

  // Guarded by this.
  private final List<Long> pages = new ArrayList<>();
  private final Deque<MemorySegment> unused = new ArrayDeque<>();

  /** The context is current. */
  synchronized MemorySegment take() {
    if (unused.isEmpty()) {
      long page = CudaMemories.pin(PAGE);
      pages.add(page);
      NativeLibrary.view(page, PAGE, Arena.global())
          .fill((byte) 0)
          .elements(JAVA_INT)
          .forEach(unused::add);
    }
    return unused.pop();
  }

  synchronized void giveBack(MemorySegment word) {
    unused.push(word);
  }

  synchronized void close() {
    var failures = new FailureCollector();
    failures.attemptEach(pages, Cu.FREE_HOST::call);
    failures.throwIfAny();
  }
}
