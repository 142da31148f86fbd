package dev.weir.runtime;

import dev.weir.base.text.Units;
import dev.weir.runtime.kernelcheck.CheckedContext;
import dev.weir.runtime.pool.Block;
import dev.weir.runtime.pool.BlockPool;
import dev.weir.runtime.pool.SizeClasses;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Region;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.trace.Origin;
import dev.weir.trace.Space;
import dev.weir.trace.TraceEvent;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Feeds one {@link BlockPool} from the driver, within a limit, and decides what to do when memory runs
 * out. Its waits are not the program's, so they are traced only as {@code reclaim}. Guarded by the
 * gate.
 */
final class Allocator {
  /** Other threads can take what a wait freed, so it is worth waiting again, but not for ever. */
  private static final int MOST_WAITS = 64;

  /** Under a limit, a segment that is mostly empty may take no more than this share of it. */
  private static final int SEGMENTS_IN_LIMIT = 16;

  final SizeClasses sizes;
  final BlockPool heap;
  final Space space;

  /** The space that the trace has its addresses in. */
  final Space tracedSpace;

  long limit = Long.MAX_VALUE;

  private final Core core;
  private final boolean poisons;

  /** One thread at a time asks the driver, since its segment may serve the others too. */
  private boolean growing;

  Allocator(Core core, Context context, Space space) {
    this.core = core;
    this.space = space;
    poisons = context instanceof CheckedContext;
    tracedSpace = context.usesHostAddresses() ? Space.HOST : space;
    sizes = new SizeClasses(context.alignment(), context.padding());
    heap = new BlockPool(sizes, this::reclaimed);
  }

  /** A buffer's memory: valid in a stream's order, or with none, at once. */
  Allocation allocate(
      Holdings owner, @Nullable Lane lane, String name, long bytes, @Nullable Origin origin) {
    Block block = obtain(owner, lane, name, bytes);
    if (lane != null) {
      try {
        lane.prepareAllocation(origin);
      } catch (RuntimeException failure) {
        heap.free(block, lane.progress);
        throw failure;
      }
    }
    var allocation =
        new Allocation(owner, name, bytes, new Ground.Pooled(this, block, lane), origin);
    allocation.traceBirth(lane == null ? null : lane.id, origin);
    return allocation;
  }

  /** It may let go of the gate, but the owner and the stream are still open when it returns. */
  Block obtain(Holdings owner, @Nullable Lane lane, String name, long bytes) {
    // Poison is written at once, so it needs a block that no work still uses.
    StreamTimeline stream = lane == null || poisons ? null : lane.progress;
    Block block = heap.take(bytes, stream);
    if (block == null) {
      block = search(owner, lane, stream, name, bytes);
    }
    if (poisons) {
      poison(block, name);
    }
    return block;
  }

  boolean isOfDevice() {
    return space == Space.DEVICE;
  }

  void close() {
    heap.close();
  }

  private void poison(Block block, String name) {
    try {
      if (isOfDevice()) {
        core.context.fill(
            new Region(block.memory(), block.offset(), block.bytes(), name), CheckedContext.POISON);
      } else {
        ((HostMemory) block.memory())
            .segment()
            .asSlice(block.offset(), block.bytes())
            .fill(CheckedContext.POISON);
      }
    } catch (RuntimeException failure) {
      heap.free(block, new PendingWork());
      throw failure;
    }
  }

  private Block search(
      Holdings owner, @Nullable Lane lane, @Nullable StreamTimeline stream, String name, long bytes) {
    long needed = sizes.blockBytes(bytes);
    DeviceException refusal = null;
    boolean pressed = false;
    boolean exhausted = false;
    var awaited = new PendingWork();
    for (int waits = 0; ; ) {
      core.gate.awaitUntil(() -> !growing);
      owner.requireOpen();
      if (lane != null) {
        lane.requireOpen();
      }
      Block block = heap.search(bytes, stream, pressed);
      if (block != null) {
        return block;
      }
      if (exhausted) {
        requireLiveDevice(refusal);
        throw outOfMemory(name, owner, bytes, refusal);
      }
      if (pressed) {
        heap.trim(0);
        if (refusal != null) {
          sibling().heap.trim(0);
        }
      }
      long wanted = pressed ? needed : Math.min(SizeClasses.segmentBytes(needed), Math.max(needed, share()));
      refusal = null;
      if (wanted <= limit - heap.reservedBytes()) {
        refusal = grow(wanted, bytes);
        if (refusal == null) {
          continue;
        }
      }
      if (pressed) {
        boolean deviceIsFull = refusal != null;
        if (awaited.prune(null) == null && ++waits <= MOST_WAITS) {
          heap.collectPendingWork(awaited);
          if (deviceIsFull) {
            sibling().heap.collectPendingWork(awaited);
          }
        }
        exhausted =
            waits > MOST_WAITS
                || needed > limit - heap.occupiedBytes()
                || !awaitSome(awaited, deviceIsFull);
      }
      pressed = true;
    }
  }

  /** The most that a segment should have to spare. */
  long share() {
    return (limit / SEGMENTS_IN_LIMIT) & -(long) sizes.alignment();
  }

  /** Adds a segment, or returns the driver's refusal. */
  private @Nullable DeviceException grow(long segmentBytes, long asked) {
    growing = true;
    Memory memory;
    try {
      memory =
          core.gate.outside(
              () ->
                  space == Space.HOST
                      ? core.context.allocateHost(segmentBytes)
                      : core.context.allocate(segmentBytes));
    } catch (DeviceException refusal) {
      return refusal;
    } finally {
      growing = false;
    }
    try {
      heap.add(memory, segmentBytes, asked);
    } catch (RuntimeException failure) {
      try (memory) {
        throw failure;
      }
    }
    return null;
  }

  /**
   * Waits until one of the streams that hold freed memory back lets go of it, since another may be
   * stuck. Returns false if there is nothing more to be had.
   */
  private boolean awaitSome(PendingWork work, boolean deviceIsFull) {
    if (work.prune(null) != null) {
      core.waits.awaitAny(work);
      return true;
    }
    // What became free while the driver was being asked has not been released yet.
    return heap.trim(0) + (deviceIsFull ? sibling().heap.trim(0) : 0) > 0;
  }

  /** On some devices both pools draw on one memory. */
  private Allocator sibling() {
    return space == Space.HOST ? core.memory : core.hostMemory;
  }

  /** A device that has failed refuses memory too, and any of its streams says so. */
  private void requireLiveDevice(@Nullable DeviceException refusal) {
    if (refusal != null) {
      core.owners().stream()
          .flatMap(owner -> owner.lanes.stream())
          .findAny()
          .ifPresent(lane -> lane.progress.queue().isIdle());
    }
  }

  private DeviceException outOfMemory(
      String name, Holdings owner, long bytes, @Nullable DeviceException refusal) {
    MemoryStatistics books = heap.statistics();
    String message =
        "device %s is out of %s memory: `%s`%s asks for %s (%s bytes), and %s. %s is live in %s, and %s is cached%s.%s"
            .formatted(
                core.name,
                space == Space.HOST ? "pinned host" : "device",
                name,
                owner.model == null ? "" : " of " + owner,
                Units.size(bytes),
                bytes,
                refusal == null
                    ? "the pool's limit is " + Units.size(limit)
                    : "the driver says: " + refusal.getMessage(),
                Units.size(books.liveBytes()),
                Units.count(books.liveBuffers(), "buffer"),
                Units.size(books.cachedBytes()),
                books.cachedBytes() == 0
                    ? ""
                    : ", in pieces of at most " + Units.size(heap.largestFreeBytes()),
                MemoryHolders.of(core.owners(), this::equals, " The most is held by:"));
    return refusal == null ? new DeviceException(message) : new DeviceException(message, refusal);
  }

  private void reclaimed(Block block) {
    if (core.recorder.isActive() && !core.gate.isClosed()) {
      core.recorder.emit(
          new TraceEvent.Reclaim(
              block.address(),
              block.bytes(),
              tracedSpace,
              core.recorder.device,
              Recorder.now(List.of())));
    }
  }
}
