package dev.weir.runtime.memory;

import dev.weir.runtime.pool.Block;
import dev.weir.runtime.pool.BlockPool;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.trace.Space;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A whole block of a pool. It decides which work the block must wait for before it is reused. */
final class PooledStore extends BlockStore {
  private final BlockPool pool;
  private final PendingWork users = new PendingWork();

  // The block's previous buffer may be in use until this stream reaches this tick.
  private final @Nullable StreamTimeline previousUser;
  private final long previousUseTick;

  /** The streams that a stream-ordered free waits for. */
  private Set<StreamTimeline> recordedStreams = Set.of();

  /** With a stream, the block was taken in that stream's order. */
  PooledStore(BlockPool pool, Block block, @Nullable StreamTimeline stream) {
    super(block);
    this.pool = pool;
    previousUseTick = block.tick();
    previousUser = previousUseTick == 0 ? null : stream;
  }

  @Override
  public long offset() {
    return block.offset();
  }

  @Override
  public Space space() {
    return pool.space();
  }

  @Override
  public PendingWork users() {
    return users;
  }

  /**
   * If only one in-order stream still uses device memory, that stream may reuse it at once. Host
   * memory always waits, since the host's accesses are in no stream's order.
   */
  @Override
  public void release() {
    if (previousUser != null) {
      users.add(previousUser, previousUseTick);
    }
    PendingWork.StreamWork user = users.prune(null);
    if (user != null
        && !users.hasSeveralStreams()
        && user.timeline().isInOrder()
        && pool.space() == Space.DEVICE) {
      pool.free(block, user.timeline());
    } else {
      pool.free(block, users);
    }
  }

  @Override
  public void closeNativeHandle() {
    closePart();
  }

  void recordStream(StreamTimeline stream, boolean recorded) {
    if (recordedStreams.isEmpty()) {
      recordedStreams = new HashSet<>();
    }
    if (recorded) {
      recordedStreams.removeIf(StreamTimeline::isEnded);
      recordedStreams.add(stream);
    } else {
      recordedStreams.remove(stream);
    }
  }

  /**
   * Frees the block in a stream's order, and after the recorded streams. The program is trusted to
   * have ordered every other use before the free.
   */
  void free(StreamTimeline stream) {
    if (users.prune(stream) != null) {
      block.keepSegmentFor(users);
    }
    // The trace must also show that the previous buffer's work is over, by a wait or by a reclaim.
    boolean previousUseUnordered =
        previousUser != null
            && previousUser != stream
            && stream.tickWaitedFor(previousUser) < previousUseTick;
    if (!previousUseUnordered && recordedStreams.isEmpty()) {
      pool.free(block, stream);
      return;
    }
    var awaited = new PendingWork();
    recordedStreams.forEach(other -> awaited.add(other, other.lastTick()));
    if (!previousUseUnordered && awaited.prune(stream.isInOrder() ? stream : null) == null) {
      pool.free(block, stream);
      return;
    }
    if (previousUser != null) {
      awaited.add(previousUser, previousUseTick);
    }
    awaited.add(stream, stream.lastTick());
    pool.free(block, awaited);
  }
}
