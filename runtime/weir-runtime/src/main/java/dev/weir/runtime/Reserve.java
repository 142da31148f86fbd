package dev.weir.runtime;

import dev.weir.base.failure.FailureCollector;
import dev.weir.runtime.pool.Block;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.timeline.PendingWork;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/**
 * Device memory that stays put while buffers come and go in it: a model's values, or what a graph
 * allocated as it was captured. Guarded by the gate.
 */
final class Reserve {
  final String name;
  final String site;

  /** The work that uses any of it. */
  final PendingWork users = new PendingWork();

  /** What was made for the native handles of buffers in it. Any thread may add one. */
  final Queue<Memory> parts = new ConcurrentLinkedQueue<>();

  private final Holdings owner;
  private final List<Block> blocks = new ArrayList<>();

  Reserve(Holdings owner, String name, String site) {
    this.owner = owner;
    this.name = name;
    this.site = site;
    owner.reserves.add(this);
  }

  /** Adds a block that is valid at once, for the sake of a buffer. It may let go of the gate. */
  Block extend(String buffer, long bytes) {
    Block block = owner.core.memory.obtain(owner, null, buffer, bytes);
    blocks.add(block);
    return block;
  }

  long bytes() {
    return blocks.stream().mapToLong(Block::bytes).sum();
  }

  /** Gives all back, for when its users are done. */
  void release() {
    owner.reserves.remove(this);
    while (!blocks.isEmpty()) {
      var own = new PendingWork();
      own.addAll(users);
      owner.core.memory.heap.free(blocks.removeLast(), own);
    }
    var failures = new FailureCollector();
    for (Memory part = parts.poll(); part != null; part = parts.poll()) {
      failures.attempt(part::close);
    }
    failures.throwIfAny();
  }
}
