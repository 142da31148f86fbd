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
 * Who may have which free block, and when. Guarded by the device's gate. A block is in one of three
 * states:
 *
 * <ul>
 *   <li><em>ready</em>: no work can touch it, and anyone may have it;
 *   <li>on a stream's shelf: that stream may have it, and so may one that has waited for its tick;
 *   <li><em>waiting</em>: several streams may still use it, and nobody may have it.
 * </ul>
 *
 * The last two become ready in a {@link #sweep}, which runs only when a request finds nothing.
 */
final class FreeBlocks {
  /** A request this large, if badly placed, spoils much of a segment; so it sees all merged. */
  private static final long WORTH_MERGING = 32 << 10;

  private record Waiting(Block block, PendingWork users, long tick) {}

  /** What hangs on one stream. A waiting block hangs on each of its users in turn. */
  private static final class StreamBlocks {
    final RecentBlocks recent = new RecentBlocks();
    final BinnedFreeList shelf = new BinnedFreeList();
    final Queue<Waiting> waiting = new PriorityQueue<>(Comparator.comparingLong(Waiting::tick));
  }

  private final BinnedFreeList ready = new BinnedFreeList();
  private final Map<StreamTimeline, StreamBlocks> pending = new LinkedHashMap<>();
  private final boolean mergesLate;
  private final Consumer<Block> onReclaim;

  // The last entry of the map that was asked for.
  private @Nullable StreamTimeline hotStream;
  private @Nullable StreamBlocks hot;

  /**
   * Starts empty.
   *
   * @param mergesLate a stream's blocks are kept as {@link RecentBlocks} until a request finds no
   *     fit, which is quicker and packs less tightly
   * @param onReclaim hears of each block whose users it has seen finish
   */
  FreeBlocks(boolean mergesLate, Consumer<Block> onReclaim) {
    this.mergesLate = mergesLate;
    this.onReclaim = onReclaim;
  }

  /** Takes the best fit of those that are ready or the stream's own, asking the driver nothing. */
  @Nullable Block take(long bytes, @Nullable StreamTimeline stream, boolean thorough) {
    StreamBlocks own = stream == null ? null : find(stream);
    Block mine = null;
    if (own != null) {
      Block same = own.recent.pop(bytes);
      if (same != null) {
        return same;
      }
      mine =
          (bytes < WORTH_MERGING ? own.shelf : merged(own)).find(bytes, Long.MAX_VALUE, thorough);
      if (mine == null && !own.recent.isEmpty()) {
        mine = merged(own).find(bytes, Long.MAX_VALUE, thorough);
      }
    }
    Block anyones = mine != null && mine.bytes == bytes ? null : ready.find(bytes, 0, thorough);
    if (own != null && mine != null && (anyones == null || mine.bytes <= anyones.bytes)) {
      own.shelf.take(mine, bytes);
      return mine;
    }
    if (anyones != null) {
      ready.take(anyones, bytes);
    }
    return anyones;
  }

  /** Takes a block that another stream freed before this one waited for it. */
  @Nullable Block takeOrdered(long bytes, StreamTimeline stream) {
    for (var other : pending.entrySet()) {
      long followed = stream.tickWaitedFor(other.getKey());
      Block block = followed == 0 ? null : merged(other.getValue()).find(bytes, followed, false);
      if (block != null) {
        other.getValue().shelf.take(block, bytes);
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

  /** Adds a block that is free once a stream has done all that it has been given. */
  void addAfter(Block block, StreamTimeline stream) {
    StreamBlocks own = pendingOn(stream);
    block.tick = stream.lastTick();
    if (!mergesLate || !own.recent.push(block)) {
      coalesceInto(block, merged(own), block.tick);
    }
  }

  /** Adds a block that is free once some work is done, and keeps the backlog. */
  void addAfter(Block block, PendingWork users) {
    PendingWork.Entry user = users.prune(null);
    if (user == null) {
      reclaim(block);
    } else {
      pendingOn(user.timeline()).waiting.add(new Waiting(block, users, user.tick()));
    }
  }

  /** Asks every stream how far it is, and readies what that allows. */
  void sweep() {
    for (StreamTimeline stream : List.copyOf(pending.keySet())) {
      stream.poll();
      sweep(stream);
    }
  }

  /** Readies what one stream is known to be done with. */
  void sweep(StreamTimeline stream) {
    StreamBlocks own = pending.get(stream);
    if (own == null) {
      return;
    }
    BinnedFreeList shelf = merged(own);
    Block block;
    while ((block = shelf.oldest()) != null && stream.isKnownComplete(block.tick)) {
      shelf.remove(block);
      reclaim(block);
    }
    while (!own.waiting.isEmpty() && stream.isKnownComplete(own.waiting.element().tick)) {
      Waiting next = own.waiting.element();
      next.users.poll();
      addAfter(own.waiting.remove().block, next.users);
    }
    if (block == null && own.waiting.isEmpty()) {
      pending.remove(stream);
      hotStream = null;
      hot = null;
    }
  }

  /** Adds to a backlog all the work that keeps a free block from being ready. */
  void collectPendingWork(PendingWork work) {
    pending.forEach(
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
    if (stream != hotStream) {
      hot = pending.get(stream);
      hotStream = stream;
    }
    return hot;
  }

  private StreamBlocks pendingOn(StreamTimeline stream) {
    StreamBlocks own = find(stream);
    if (own == null) {
      own = new StreamBlocks();
      pending.put(stream, own);
      hot = own;
    }
    return own;
  }

  /** A stream's shelf, with its recent blocks merged in. */
  private BinnedFreeList merged(StreamBlocks own) {
    own.recent.drain().forEach(block -> coalesceInto(block, own.shelf, block.tick));
    return own.shelf;
  }

  private void reclaim(Block block) {
    onReclaim.accept(block);
    coalesceInto(block, ready, 0);
  }

  /**
   * A stream's block takes in ready neighbours too, or the stream could never use the two as one.
   */
  private void coalesceInto(Block block, BinnedFreeList shelf, long tick) {
    Block whole = block;
    while (whole.below != null && takeNeighbour(whole.below, shelf)) {
      Block below = whole.below;
      below.absorb(whole);
      whole = below;
    }
    while (whole.above != null && takeNeighbour(whole.above, shelf)) {
      whole.absorb(whole.above);
    }
    whole.tick = tick;
    shelf.add(whole);
  }

  private boolean takeNeighbour(Block neighbour, BinnedFreeList onto) {
    BinnedFreeList shelf = neighbour.freeList;
    if (shelf != onto && shelf != ready) {
      return false;
    }
    (shelf == onto ? onto : ready).remove(neighbour);
    return true;
  }
}
