package dev.weir.runtime.graph;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.memory.BufferAllocation;
import dev.weir.runtime.memory.CachingAllocator;
import dev.weir.runtime.memory.MemoryArena;
import dev.weir.runtime.pool.Block;
import dev.weir.runtime.tracing.TraceEmitter;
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
 * Allocates a graph's buffers during its capture. A freed block is reused, whole, on any branch
 * that is ordered after the free. Nothing returns to the pool before the graph is closed. Guarded
 * by the device's lock.
 */
final class GraphMemory {
  /** How many free blocks a request examines before it takes a new one. */
  private static final int MAX_CANDIDATES = 256;

  /** A block, and the commands that must happen before its next buffer is allocated. */
  private record ReusableBlock(Block block, Map<Integer, Integer> after) {}

  /** An open buffer's block, the commands that use it, and the branches recorded on it. */
  private record OpenBuffer(
      ReusableBlock source, Map<Integer, Integer> uses, Set<Integer> recordedBranches) {}

  private final CachingAllocator allocator;
  private final MemoryArena arena;
  private final CaptureClocks clocks;
  private final Map<BufferAllocation, OpenBuffer> open = new LinkedHashMap<>();
  private final NavigableMap<Long, Deque<ReusableBlock>> freeBySize = new TreeMap<>();

  GraphMemory(CachingAllocator allocator, MemoryArena arena, CaptureClocks clocks) {
    this.allocator = allocator;
    this.arena = arena;
    this.clocks = clocks;
  }

  /** It may release the lock to get a new block. */
  BufferAllocation allocate(int branch, String name, long bytes) {
    ReusableBlock source = takeFree(branch, allocator.blockBytes(bytes));
    if (source == null) {
      source = new ReusableBlock(allocator.extend(arena, name, bytes), Map.of());
    }
    BufferAllocation allocation = arena.place(name, bytes, source.block);
    open.put(allocation, new OpenBuffer(source, new HashMap<>(), new HashSet<>()));
    return allocation;
  }

  boolean reusesBlock(BufferAllocation allocation) {
    OpenBuffer buffer = open.get(allocation);
    return buffer != null && !buffer.source.after.isEmpty();
  }

  /** Notes that the branch's latest command uses a buffer. */
  void usedOn(int branch, BufferAllocation allocation) {
    OpenBuffer buffer = open.get(allocation);
    if (buffer != null) {
      CaptureClocks.join(buffer.uses, clocks.snapshot(branch));
    }
  }

  void recordStream(int branch, BufferAllocation allocation, boolean recorded) {
    OpenBuffer buffer = open.get(allocation);
    if (buffer != null && recorded) {
      buffer.recordedBranches.add(branch);
    } else if (buffer != null) {
      buffer.recordedBranches.remove(branch);
    }
  }

  /** Frees a buffer in a branch's order, and after its recorded branches. */
  void free(int branch, BufferAllocation allocation) {
    OpenBuffer buffer = open.remove(allocation);
    if (buffer != null) {
      var after = new HashMap<>(clocks.snapshot(branch));
      buffer.recordedBranches.forEach(other -> CaptureClocks.join(after, clocks.snapshot(other)));
      addFree(buffer, after);
    }
  }

  /** Frees a buffer after all its uses. */
  void close(BufferAllocation allocation) {
    OpenBuffer buffer = open.remove(allocation);
    if (buffer != null) {
      addFree(buffer, buffer.uses);
    }
  }

  /** Closes the buffers that are still open, and returns all the memory to the pool. */
  void release(TraceEmitter trace) {
    var failures = new FailureCollector();
    failures.attemptEach(open.keySet(), allocation -> allocation.closeWithHolder(trace));
    open.clear();
    freeBySize.clear();
    failures.attempt(arena::release);
    failures.throwIfAny();
  }

  private void addFree(OpenBuffer buffer, Map<Integer, Integer> after) {
    Block block = buffer.source.block;
    CaptureClocks.join(after, buffer.source.after);
    freeBySize
        .computeIfAbsent(block.bytes(), _ -> new ArrayDeque<>())
        .add(new ReusableBlock(block, after));
  }

  private @Nullable ReusableBlock takeFree(int branch, long bytes) {
    int left = MAX_CANDIDATES;
    for (var sizes = freeBySize.tailMap(bytes, true).values().iterator();
        sizes.hasNext() && left > 0; ) {
      Deque<ReusableBlock> sameSize = sizes.next();
      for (var each = sameSize.iterator(); each.hasNext() && left-- > 0; ) {
        ReusableBlock candidate = each.next();
        if (clocks.happenBefore(candidate.after, branch)) {
          each.remove();
          if (sameSize.isEmpty()) {
            sizes.remove();
          }
          return candidate;
        }
      }
    }
    return null;
  }
}
