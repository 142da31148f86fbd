package dev.weir.runtime.memory;

import dev.weir.base.process.CallSites;
import dev.weir.runtime.pool.Block;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.Region;
import dev.weir.runtime.tracing.TraceEmitter;
import org.jspecify.annotations.Nullable;

/** Allocates a model's values from slabs that are zeroed whole. Guarded by the device's lock. */
public final class ValueSlab {
  private static final int WORDS_PER_SLAB = 256;

  private final OwnedMemory owned;
  private final CachingAllocator allocator;
  private final Context context;
  private @Nullable MemoryArena arena;
  private @Nullable Block slab;
  private long usedBytes;

  public ValueSlab(OwnedMemory owned, CachingAllocator allocator, Context context) {
    this.owned = owned;
    this.allocator = allocator;
    this.context = context;
  }

  /** Allocates a zeroed value. It may release the lock to get a new slab. */
  public BufferAllocation allocate(String name, long bytes, TraceEmitter trace) {
    if (arena == null) {
      arena = allocator.newArena(owned, "values", CallSites.callerLine());
    }
    MemoryArena slabs = arena;
    long span = allocator.blockBytes(bytes);
    if (slab == null || span > slab.bytes() - usedBytes) {
      long preferred =
          Math.min(WORDS_PER_SLAB * allocator.blockBytes(Long.BYTES), allocator.maxSpareBytes());
      Block fresh = allocator.extend(slabs, name + " and later values", Math.max(bytes, preferred));
      context.fill(new Region(fresh.memory(), fresh.offset(), fresh.bytes(), slabs.name), (byte) 0);
      slab = fresh;
      usedBytes = 0;
    }
    BufferAllocation value =
        owned.add(name, bytes, new ArenaStore(slabs, slab, usedBytes, true), trace.callSite());
    usedBytes += span;
    trace.alloc(value, null);
    return value;
  }
}
