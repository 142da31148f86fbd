package dev.weir.runtime.element;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Closes {@link SegmentScope}s with the arena of the memory that their segments show. The program
 * may close the arena of a wrapped buffer while a kernel runs. The kernel must then get an
 * exception, and not write to freed memory.
 */
final class DependentScopes {
  /** An arena keeps each cleanup action until it closes, so it gets only one. Guarded by itself. */
  private static final Map<MemorySegment.Scope, Set<SegmentScope>> BY_ARENA = new WeakHashMap<>();

  /** The JDK takes a cleanup action only for an arena, and a segment gives only its scope. */
  private record ScopeAsArena(MemorySegment.Scope scope) implements Arena {
    @Override
    public MemorySegment allocate(long byteSize, long byteAlignment) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void close() {}
  }

  private DependentScopes() {}

  /** The scopes that close with a segment's arena. Any thread may change the set. */
  static Set<SegmentScope> of(MemorySegment memory) {
    synchronized (BY_ARENA) {
      return BY_ARENA.computeIfAbsent(memory.scope(), DependentScopes::watch);
    }
  }

  /** An arena runs its newest cleanup action first, so this one runs before the memory is freed. */
  @SuppressWarnings("restricted")
  private static Set<SegmentScope> watch(MemorySegment.Scope scope) {
    Set<SegmentScope> dependents = ConcurrentHashMap.newKeySet();
    var _ =
        MemorySegment.NULL.reinterpret(
            new ScopeAsArena(scope), _ -> dependents.forEach(SegmentScope::closeWhenUnused));
    return dependents;
  }
}
