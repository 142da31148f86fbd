package dev.weir.runtime.pool;

import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.StreamTimeline;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The free blocks of a pool, and which stream may reuse each. Guarded by the device's lock. A block
 * is in one of three states:
 *
 * <ul>
 *   <li><em>ready</em>: no work can access it, so anyone may take it;
 *   <li>on a stream's free list: that stream may take it, and so may a stream that has waited for
 *       the block's tick;
 *   <li><em>waiting</em>: several streams may still use it, so nobody may take it.
 * </ul>
 *
 * Blocks in the last two states become ready in a {@link #sweep}, which runs only when a request
 * finds no block.
 */
final class FreeBlocks {
  /**
   * A badly placed request of this size wastes much of a segment, so recent blocks are merged
   * before it is served.
   */
  private static final long MERGE_FIRST_BYTES = 32 << 10;

  private record Waiting(Block block, PendingWork users, long tick) {}

  /**
   * The blocks that depend on one stream. A waiting block moves from each of its users to the next.
   */
  private static final class StreamBlocks {
    final RecentBlocks recent = new RecentBlocks();
    final BinnedFreeList freeList = new BinnedFreeList();
    final Queue<Waiting> waiting = new PriorityQueue<>(Comparator.comparingLong(Waiting::tick));
  }

  private final BinnedFreeList ready = new BinnedFreeList();
  private final Map<StreamTimeline, StreamBlocks> byStream = new LinkedHashMap<>();
  private final boolean defersMerging;
  private final Consumer<Block> onReclaim;

  // A cache of the last lookup in the map.
  private @Nullable StreamTimeline cachedStream;
  private @Nullable StreamBlocks cached;

  /**
   * Starts empty.
   *
   * @param defersMerging whether a stream's blocks stay in {@link RecentBlocks} until a request
   *     finds no fit, which is faster and packs less tightly
   * @param onReclaim receives each block whose users have been seen to finish
   */
  FreeBlocks(boolean defersMerging, Consumer<Block> onReclaim) {
    this.defersMerging = defersMerging;
    this.onReclaim = onReclaim;
  }

  /** Takes the best fit among the ready blocks and the stream's own, without calling the driver. */
  @Nullable Block take(long bytes, @Nullable StreamTimeline stream, boolean thorough) {
    StreamBlocks own = stream == null ? null : find(stream);
    Block ownBest = null;
    if (own != null) {
      Block same = own.recent.pop(bytes);
      if (same != null) {
        return same;
      }
      ownBest =
          (bytes < MERGE_FIRST_BYTES ? own.freeList : merged(own))
              .find(bytes, Long.MAX_VALUE, thorough);
      if (ownBest == null && !own.recent.isEmpty()) {
        ownBest = merged(own).find(bytes, Long.MAX_VALUE, thorough);
      }
    }
    Block shared =
        ownBest != null && ownBest.bytes == bytes ? null : ready.find(bytes, 0, thorough);
    if (own != null && ownBest != null && (shared == null || ownBest.bytes <= shared.bytes)) {
      own.freeList.take(ownBest, bytes);
      return ownBest;
    }
    if (shared != null) {
      ready.take(shared, bytes);
    }
    return shared;
  }

  /** Takes a block that another stream freed before this one waited for it. */
  @Nullable Block takeOrdered(long bytes, StreamTimeline stream) {
    for (var other : byStream.entrySet()) {
      long waitedFor = stream.tickWaitedFor(other.getKey());
      Block block = waitedFor == 0 ? null : merged(other.getValue()).find(bytes, waitedFor, false);
      if (block != null) {
        other.getValue().freeList.take(block, bytes);
        block.tick = stream.lastTick();
        return block;
      }
    }
    return null;
  }

  /** Adds a block that nothing has used. */
  void addNew(Block block) {
    coalesceInto(block, ready, 0);
  }

  /** Adds a block that is free once a stream has finished the work that is enqueued on it now. */
  void addAfter(Block block, StreamTimeline stream) {
    StreamBlocks own = blocksOf(stream);
    block.tick = stream.lastTick();
    if (!defersMerging || !own.recent.push(block)) {
      coalesceInto(block, merged(own), block.tick);
    }
  }

  /** Adds a block that is free once some work is done. It keeps {@code users}, and modifies it. */
  void addAfter(Block block, PendingWork users) {
    PendingWork.StreamWork user = users.prune(null);
    if (user == null) {
      reclaim(block);
    } else {
      blocksOf(user.timeline()).waiting.add(new Waiting(block, users, user.tick()));
    }
  }

  /** Polls every stream, and makes ready the blocks whose work is done. */
  void sweep() {
    for (StreamTimeline stream : List.copyOf(byStream.keySet())) {
      stream.poll();
      sweep(stream);
    }
  }

  /** Makes ready the blocks that one stream is known to be done with. */
  void sweep(StreamTimeline stream) {
    StreamBlocks own = byStream.get(stream);
    if (own == null) {
      return;
    }
    BinnedFreeList freeList = merged(own);
    Block block;
    while ((block = freeList.oldest()) != null && stream.isKnownComplete(block.tick)) {
      freeList.remove(block);
      reclaim(block);
    }
    while (!own.waiting.isEmpty() && stream.isKnownComplete(own.waiting.element().tick)) {
      Waiting next = own.waiting.element();
      next.users.poll();
      addAfter(own.waiting.remove().block, next.users);
    }
    if (block == null && own.waiting.isEmpty()) {
      byStream.remove(stream);
      cachedStream = null;
      cached = null;
    }
  }

  /** Adds to {@code work} everything that keeps a free block from being ready. */
  void collectPendingWork(PendingWork work) {
    byStream.forEach(
        (stream, own) -> {
          for (Block block = merged(own).oldest(); block != null; block = block.newer) {
            work.add(stream, block.tick);
          }
          own.waiting.forEach(each -> work.addAll(each.users));
        });
  }

  boolean isReady(Block block) {
    return block.freeList == ready;
  }

  void removeReady(Block block) {
    ready.remove(block);
  }

  private @Nullable StreamBlocks find(StreamTimeline stream) {
    if (stream != cachedStream) {
      cached = byStream.get(stream);
      cachedStream = stream;
    }
    return cached;
  }

  private StreamBlocks blocksOf(StreamTimeline stream) {
    StreamBlocks own = find(stream);
    if (own == null) {
      own = new StreamBlocks();
      byStream.put(stream, own);
      cached = own;
    }
    return own;
  }

  /** A stream's free list, after its recent blocks are merged into it. */
  private BinnedFreeList merged(StreamBlocks own) {
    own.recent.drain().forEach(block -> coalesceInto(block, own.freeList, block.tick));
    return own.freeList;
  }

  private void reclaim(Block block) {
    onReclaim.accept(block);
    coalesceInto(block, ready, 0);
  }

  /**
   * Merges a block with its free neighbours, and adds the result to a free list. A stream's block
   * absorbs ready neighbours too, or the stream could never use the two as one.
   */
  private void coalesceInto(Block block, BinnedFreeList freeList, long tick) {
    Block whole = block;
    while (whole.below != null && takeNeighbour(whole.below, freeList)) {
      Block below = whole.below;
      below.absorb(whole);
      whole = below;
    }
    while (whole.above != null && takeNeighbour(whole.above, freeList)) {
      whole.absorb(whole.above);
    }
    whole.tick = tick;
    freeList.add(whole);
  }

  private boolean takeNeighbour(Block neighbour, BinnedFreeList onto) {
    BinnedFreeList freeList = neighbour.freeList;
    if (freeList != onto && freeList != ready) {
      return false;
    }
    (freeList == onto ? onto : ready).remove(neighbour);
    return true;
  }
}
