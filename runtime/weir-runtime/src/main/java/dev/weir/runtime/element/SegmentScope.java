package dev.weir.runtime.element;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The lifetime of the segments that the program takes from some views. Once it is closed, every
 * access to such a segment throws, and so does one to a slice or a byte buffer of it. Any thread
 * may use it.
 *
 * <p>The segments belong to a shared arena, since the program may hand them to other threads.
 * Closing one briefly stops every thread of the JVM. So it is created only for the first segment,
 * and all the groups of a launch share one.
 */
public final class SegmentScope implements AutoCloseable {
  private static final long RETRY_NANOS = 1_000_000;

  // All guarded by this.
  private @Nullable Arena arena;
  private @Nullable List<Set<SegmentScope>> memberships;
  private boolean closed;

  /** The same bytes as {@code memory}, until this scope or the arena of that memory is closed. */
  @SuppressWarnings({"restricted", "MustBeClosedChecker"}) // close() closes the arena.
  synchronized MemorySegment bind(MemorySegment memory) {
    requireAlive(memory);
    try {
      closeWithArenaOf(memory);
      // An arena that closed just now may have missed this scope.
      requireAlive(memory);
      if (arena == null) {
        arena = Arena.ofShared();
      }
      return memory.reinterpret(arena, null);
    } catch (IllegalCallerException _) {
      // The JVM denies this module native access. A correct program must still run there.
      return memory;
    }
  }

  /** Closes it, and returns true, unless a native call or an I/O operation is using a segment. */
  private synchronized boolean tryClose() {
    closed = true;
    if (arena != null) {
      try {
        arena.close();
      } catch (IllegalStateException _) {
        return false;
      }
      arena = null;
    }
    if (memberships != null) {
      memberships.forEach(scopes -> scopes.remove(this));
      memberships = null;
    }
    return true;
  }

  /** Closes it, and first waits for any native call or I/O operation that is using a segment. */
  public void closeWhenUnused() {
    while (!tryClose()) {
      LockSupport.parkNanos(RETRY_NANOS);
    }
  }

  /** Closes it. Call this when the code that received the views has returned. */
  @Override
  public void close() {
    if (!tryClose()) {
      throw new IllegalStateException(
          "a view's segment is still used by a native call or an I/O operation after the call that received the view; wait for that operation before returning");
    }
  }

  private void closeWithArenaOf(MemorySegment memory) {
    Set<SegmentScope> scopes = DependentScopes.of(memory);
    if (scopes.add(this)) {
      if (memberships == null) {
        memberships = new ArrayList<>();
      }
      memberships.add(scopes);
    }
  }

  private void requireAlive(MemorySegment memory) {
    if (closed || !memory.scope().isAlive()) {
      throw new IllegalStateException("a view is used after its memory was released");
    }
  }
}
