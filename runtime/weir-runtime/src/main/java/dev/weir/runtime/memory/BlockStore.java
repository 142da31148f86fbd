package dev.weir.runtime.memory;

import dev.weir.runtime.pool.Block;
import dev.weir.runtime.spi.Memory;
import java.lang.foreign.MemorySegment;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;
import org.jspecify.annotations.Nullable;

/**
 * Memory in a block of a pool. A block is only part of one of the driver's allocations, so its
 * native handle needs a {@linkplain Memory#part driver object} of its own, which is created on
 * first use.
 */
abstract class BlockStore implements BackingStore {
  private static final AtomicReferenceFieldUpdater<BlockStore, @Nullable Memory> PART =
      AtomicReferenceFieldUpdater.newUpdater(BlockStore.class, Memory.class, "part");

  final Block block;
  private volatile @Nullable Memory part;

  /** Read without the lock, like the closed flag of its buffer. */
  private boolean partClosed;

  BlockStore(Block block) {
    this.block = block;
  }

  @Override
  public final Memory memory() {
    return block.memory();
  }

  @Override
  public final OptionalLong address() {
    return OptionalLong.of(block.address() + (offset() - block.offset()));
  }

  @Override
  public final MemorySegment nativeHandle(long bytes) {
    Memory existing = part;
    if (existing != null) {
      return existing.nativeHandle();
    }
    Memory created = memory().part(offset(), bytes);
    if (partClosed) {
      // Only a driver that runs library calls in stream order gets here. Its handles are plain
      // addresses, which outlive the part.
      try (created) {
        return created.nativeHandle();
      }
    }
    if (!PART.compareAndSet(this, null, created)) {
      created.close();
      return nativeHandle(bytes);
    }
    partCreated(created);
    return created.nativeHandle();
  }

  /** Receives the part that this store keeps. Any thread may call it. */
  void partCreated(Memory created) {}

  /** Closes the part, and keeps no later one. */
  final void closePart() {
    partClosed = true;
    Memory existing = part;
    if (existing != null) {
      part = null;
      existing.close();
    }
  }
}
