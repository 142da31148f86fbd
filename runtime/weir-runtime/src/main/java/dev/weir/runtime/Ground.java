package dev.weir.runtime;

import dev.weir.runtime.pool.Block;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.StreamTimeline;
import java.util.OptionalLong;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Where a buffer's memory comes from, and so where it goes back to. Guarded by the gate. */
sealed interface Ground {
  Memory memory();

  /** Where the buffer starts in {@link #memory}. */
  long offset();

  /** Its address in the trace. */
  OptionalLong address();

  /** The work that uses it. */
  PendingWork users();

  /** Gives it back for when all its users are done. */
  void release();

  /** A block of a pool. */
  final class Pooled implements Ground {
    final Allocator pool;

    private final Block block;
    private final PendingWork users = new PendingWork();

    // The block's last tenant may be at work until this stream reaches this tick.
    private final @Nullable StreamTimeline birth;
    private final long birthTick;

    Pooled(Allocator pool, Block block, @Nullable Lane lane) {
      this.pool = pool;
      this.block = block;
      birthTick = block.tick();
      birth = lane == null || birthTick == 0 ? null : lane.progress;
    }

    @Override
    public Memory memory() {
      return block.memory();
    }

    @Override
    public long offset() {
      return block.offset();
    }

    @Override
    public OptionalLong address() {
      return OptionalLong.of(block.address());
    }

    @Override
    public PendingWork users() {
      return users;
    }

    /** A lone user's stream may have device memory again at once; the host follows no stream. */
    @Override
    public void release() {
      if (birth != null) {
        users.add(birth, birthTick);
      }
      PendingWork.Entry user = users.prune(null);
      if (user != null && !users.hasSeveralStreams() && user.timeline().isInOrder() && pool.isOfDevice()) {
        pool.heap.free(block, user.timeline());
      } else {
        pool.heap.free(block, users);
      }
    }

    /** Gives it back in a stream's order, trusting the program for all but the recorded streams. */
    void free(StreamTimeline stream, Set<StreamTimeline> recorded) {
      if (users.prune(stream) != null) {
        block.keepSegmentFor(users);
      }
      // The trace, too, must show that the last tenant is gone, by order or by a reclaim.
      boolean unborn = birth != null && birth != stream && stream.tickWaitedFor(birth) < birthTick;
      if (!unborn && recorded.isEmpty()) {
        pool.heap.free(block, stream);
        return;
      }
      var awaited = new PendingWork();
      recorded.forEach(other -> awaited.add(other, other.lastTick()));
      if (!unborn && awaited.prune(stream.isInOrder() ? stream : null) == null) {
        pool.heap.free(block, stream);
        return;
      }
      if (birth != null) {
        awaited.add(birth, birthTick);
      }
      awaited.add(stream, stream.lastTick());
      pool.heap.free(block, awaited);
    }
  }

  /**
   * Part of a block that a model or a graph keeps.
   *
   * @param start where the buffer starts in the block
   * @param isValue it lasts as long as its model, and cannot be closed
   */
  record Reserved(Reserve reserve, Block block, long start, boolean isValue) implements Ground {
    @Override
    public Memory memory() {
      return block.memory();
    }

    @Override
    public long offset() {
      return block.offset() + start;
    }

    @Override
    public OptionalLong address() {
      return OptionalLong.of(block.address() + start);
    }

    @Override
    public PendingWork users() {
      return reserve.users;
    }

    @Override
    public void release() {}
  }

  /** Someone else's memory, which they may free as soon as the buffer is closed. */
  record Wrapped(Memory memory, PendingWork users, HostWaits waits) implements Ground {
    @Override
    public long offset() {
      return 0;
    }

    @Override
    public OptionalLong address() {
      return memory.address();
    }

    @Override
    public void release() {
      try (memory) {
        waits.settle(users);
      }
    }
  }
}
