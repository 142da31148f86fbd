package dev.weir.runtime.memory;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.pool.Block;
import dev.weir.runtime.pool.BlockPool;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.timeline.PendingWork;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Blocks of device memory that keep their addresses while buffers come and go in them, and that
 * return to the pool together. A model's values have one, and so does each graph. Guarded by the
 * device's lock.
 */
public final class MemoryArena {
  final String name;
  final String callSite;

  /** The work that uses any of its memory. */
  final PendingWork users = new PendingWork();

  /** The driver's objects behind its buffers' native handles. Any thread may add one. */
  final Queue<Memory> parts = new ConcurrentLinkedQueue<>();

  private final OwnedMemory owned;
  private final BlockPool pool;
  private final List<Block> blocks = new ArrayList<>();

  MemoryArena(OwnedMemory owned, BlockPool pool, String name, String callSite) {
    this.owned = owned;
    this.pool = pool;
    this.name = name;
    this.callSite = callSite;
  }

  /** Creates a buffer at the start of one of its blocks, and does not trace it. */
  public BufferAllocation place(String buffer, long bytes, Block block) {
    return owned.add(buffer, bytes, new ArenaStore(this, block, 0, false), null);
  }

  /** Returns every block to the pool, for reuse after the arena's users are done. */
  public void release() {
    owned.arenas.remove(this);
    while (!blocks.isEmpty()) {
      var copy = new PendingWork();
      copy.addAll(users);
      pool.free(blocks.removeLast(), copy);
    }
    var failures = new FailureCollector();
    for (Memory part = parts.poll(); part != null; part = parts.poll()) {
      failures.attempt(part::close);
    }
    failures.throwIfAny();
  }

  OwnerStatus owner() {
    return owned.owner;
  }

  void add(Block block) {
    blocks.add(block);
    owned.arenas.add(this);
  }

  long bytes() {
    return blocks.stream().mapToLong(Block::bytes).sum();
  }
}
