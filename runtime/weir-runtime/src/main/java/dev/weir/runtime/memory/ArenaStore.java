package dev.weir.runtime.memory;

import dev.weir.runtime.pool.Block;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.timeline.PendingWork;

/** Part of a block of a {@link MemoryArena}, which keeps the memory when the buffer is closed. */
final class ArenaStore extends BlockStore {
  private final MemoryArena arena;
  private final long start;
  private final boolean isValue;

  ArenaStore(MemoryArena arena, Block block, long start, boolean isValue) {
    super(block);
    this.arena = arena;
    this.start = start;
    this.isValue = isValue;
  }

  /** Whether the buffer is a model's value, which only closing the model can close. */
  boolean isValue() {
    return isValue;
  }

  @Override
  public long offset() {
    return block.offset() + start;
  }

  @Override
  public PendingWork users() {
    return arena.users;
  }

  @Override
  public void release() {}

  /**
   * A graph uses a freed temporary again at each replay, so the part lasts as long as the arena.
   */
  @Override
  void partCreated(Memory created) {
    arena.parts.add(created);
  }
}
