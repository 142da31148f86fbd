package dev.weir.runtime.memory;

import dev.weir.base.text.Units;
import dev.weir.runtime.DeviceException;
import dev.weir.runtime.MemoryStatistics;
import dev.weir.runtime.driver.ContextExtensions;
import dev.weir.runtime.guard.DeviceLock;
import dev.weir.runtime.guard.OwnerStatus;
import dev.weir.runtime.pool.Block;
import dev.weir.runtime.pool.BlockPool;
import dev.weir.runtime.pool.SizeClasses;
import dev.weir.runtime.spi.Context;
import dev.weir.runtime.spi.HostMemory;
import dev.weir.runtime.spi.Memory;
import dev.weir.runtime.spi.Region;
import dev.weir.runtime.stream.StreamState;
import dev.weir.runtime.timeline.HostWaiter;
import dev.weir.runtime.timeline.PendingWork;
import dev.weir.runtime.timeline.StreamTimeline;
import dev.weir.runtime.tracing.TraceEmitter;
import dev.weir.trace.Space;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Allocates buffers from a {@link BlockPool}, grows the pool from the driver within a limit, and
 * decides what to do when memory runs out. Guarded by the device's lock, which it releases while it
 * calls the driver or waits.
 *
 * <p>The program did not ask for those waits, so they appear in the trace only as {@code reclaim}
 * events, and order nothing else.
 */
public final class CachingAllocator {
  /** What the allocator asks about the rest of its device when memory has run out. */
  public interface DeviceUsage {
    /** The memory of the device itself and of each model. */
    List<OwnedMemory> memoryOfOwners();

    /** Throws the device's failure if it has failed, since a failed device refuses memory too. */
    void throwIfDeviceFailed();
  }

  /** Other threads can take what a wait has freed, so it waits again, but not for ever. */
  private static final int MAX_WAITS = 64;

  /** Under a limit, a mostly empty segment may take no more than this fraction of the limit. */
  private static final int SEGMENTS_PER_LIMIT = 16;

  private final BlockPool pool;
  private final BlockPool otherPool;
  private final Context context;
  private final DeviceLock lock;
  private final HostWaiter waiter;
  private final DeviceUsage usage;
  private final @Nullable Byte poison;
  private long limit = Long.MAX_VALUE;

  /** One thread at a time asks the driver, since its new segment may serve the others too. */
  private boolean growing;

  /**
   * An allocator with no limit.
   *
   * @param otherPool the device's other pool. On some devices both draw on the same memory, so it
   *     is trimmed too when the driver refuses
   */
  public CachingAllocator(
      BlockPool pool,
      BlockPool otherPool,
      Context context,
      DeviceLock lock,
      HostWaiter waiter,
      DeviceUsage usage) {
    this.pool = pool;
    this.otherPool = otherPool;
    this.context = context;
    this.lock = lock;
    this.waiter = waiter;
    this.usage = usage;
    poison = ContextExtensions.of(context).poison();
  }

  public BlockPool pool() {
    return pool;
  }

  /** The most bytes that it will reserve. */
  public long limit() {
    return limit;
  }

  /** Sets the limit, and trims the pool towards it. */
  public void setLimit(long bytes) {
    limit = bytes;
    pool.trim(bytes);
  }

  /** The size of the block that a buffer needs. */
  public long blockBytes(long bytes) {
    return pool.sizes().blockBytes(bytes);
  }

  /** Allocates a buffer that is valid in a stream's order, or with no stream, valid at once. */
  public BufferAllocation allocate(
      OwnedMemory owned,
      @Nullable StreamState stream,
      String name,
      long bytes,
      TraceEmitter trace) {
    Block block = takeBlock(owned.owner, stream, name, bytes);
    if (stream != null) {
      try {
        stream.prepareAllocation(trace);
      } catch (RuntimeException failure) {
        pool.free(block, stream.timeline());
        throw failure;
      }
    }
    var store = new PooledStore(pool, block, stream == null ? null : stream.timeline());
    BufferAllocation allocation = owned.add(name, bytes, store, trace.callSite());
    trace.alloc(allocation, stream == null ? null : stream.id());
    trace.uninitialized(allocation);
    return allocation;
  }

  /**
   * Takes an untraced block for the runtime's own use, which is valid in a timeline's order. Free
   * it to the {@link #pool} in the same order. It may release the lock.
   */
  public Block takeScratch(OwnerStatus owner, StreamTimeline user, String name, long bytes) {
    Block block = pool.take(bytes, user);
    return block == null ? searchOrGrow(owner, null, user, name, bytes) : block;
  }

  /** An empty arena, which usage reports show with this name and call site. */
  public MemoryArena newArena(OwnedMemory owned, String name, String callSite) {
    return new MemoryArena(owned, pool, name, callSite);
  }

  /** Adds a block that is valid at once to an arena, for the sake of a buffer of this name. */
  public Block extend(MemoryArena arena, String buffer, long bytes) {
    Block block = takeBlock(arena.owner(), null, buffer, bytes);
    arena.add(block);
    return block;
  }

  /** The most that a new segment or slab should hold beyond what is needed. */
  long maxSpareBytes() {
    return (limit / SEGMENTS_PER_LIMIT) & -(long) pool.sizes().alignment();
  }

  /** It may release the lock, but the owner and the stream are still open when it returns. */
  Block takeBlock(OwnerStatus owner, @Nullable StreamState stream, String name, long bytes) {
    // Poison is written at once, so it needs a block that no work still uses.
    StreamTimeline reuser = stream == null || poison != null ? null : stream.timeline();
    Block block = pool.take(bytes, reuser);
    if (block == null) {
      block = searchOrGrow(owner, stream, reuser, name, bytes);
    }
    if (poison != null) {
      fill(block, name, poison);
    }
    return block;
  }

  /**
   * The first round searches the pool and then asks for a segment of the usual size. Later rounds
   * are under pressure: they accept any block that fits, trim the pool, ask for no more than is
   * needed, and wait for work that holds freed memory.
   */
  private Block searchOrGrow(
      OwnerStatus owner,
      @Nullable StreamState stream,
      @Nullable StreamTimeline reuser,
      String name,
      long bytes) {
    long needed = blockBytes(bytes);
    DeviceException refusal = null;
    boolean underPressure = false;
    boolean exhausted = false;
    var awaited = new PendingWork();
    for (int waits = 0; ; ) {
      lock.awaitUntil(() -> !growing);
      owner.requireOpen();
      if (stream != null) {
        stream.requireOpen();
      }
      Block block = pool.search(bytes, reuser, underPressure);
      if (block != null) {
        return block;
      }
      if (exhausted) {
        if (refusal != null) {
          usage.throwIfDeviceFailed();
        }
        throw outOfMemory(name, owner, bytes, refusal);
      }
      if (underPressure) {
        var _ = trim(refusal != null);
      }
      long wanted =
          underPressure
              ? needed
              : Math.min(SizeClasses.segmentBytes(needed), Math.max(needed, maxSpareBytes()));
      refusal = null;
      if (wanted <= limit - pool.reservedBytes()) {
        refusal = grow(wanted, bytes);
        if (refusal == null) {
          continue;
        }
      }
      if (underPressure) {
        boolean deviceIsFull = refusal != null;
        if (awaited.prune(null) == null && ++waits <= MAX_WAITS) {
          pool.collectPendingWork(awaited);
          if (deviceIsFull) {
            otherPool.collectPendingWork(awaited);
          }
        }
        exhausted =
            waits > MAX_WAITS
                || needed > limit - pool.occupiedBytes()
                || !awaitMoreMemory(awaited, deviceIsFull);
      }
      underPressure = true;
    }
  }

  /** Adds a segment to the pool, or returns the driver's refusal. */
  private @Nullable DeviceException grow(long segmentBytes, long requestedBytes) {
    growing = true;
    Memory memory;
    try {
      memory =
          lock.callUnlocked(
              () -> isHost() ? context.allocateHost(segmentBytes) : context.allocate(segmentBytes));
    } catch (DeviceException refusal) {
      return refusal;
    } finally {
      growing = false;
    }
    try {
      pool.add(memory, segmentBytes, requestedBytes);
    } catch (RuntimeException failure) {
      try (memory) {
        throw failure;
      }
    }
    return null;
  }

  /**
   * Waits for any one of the streams that hold freed memory, since another may be stuck. Returns
   * false if no more memory can become free.
   */
  private boolean awaitMoreMemory(PendingWork work, boolean deviceIsFull) {
    if (work.prune(null) != null) {
      waiter.awaitAny(work);
      return true;
    }
    // What became free during the call to the driver has not been released yet.
    return trim(deviceIsFull) > 0;
  }

  private long trim(boolean deviceIsFull) {
    return pool.trim(0) + (deviceIsFull ? otherPool.trim(0) : 0);
  }

  private void fill(Block block, String name, byte value) {
    try {
      if (isHost()) {
        ((HostMemory) block.memory()).segment().asSlice(block.offset(), block.bytes()).fill(value);
      } else {
        context.fill(new Region(block.memory(), block.offset(), block.bytes(), name), value);
      }
    } catch (RuntimeException failure) {
      pool.free(block, new PendingWork());
      throw failure;
    }
  }

  private boolean isHost() {
    return pool.space() == Space.HOST;
  }

  private DeviceException outOfMemory(
      String name, OwnerStatus owner, long bytes, @Nullable DeviceException refusal) {
    MemoryStatistics statistics = pool.statistics();
    String message =
        "%s is out of %s memory: `%s`%s asks for %s, and %s. %s is live in %s, and %s is cached%s.%s"
            .formatted(
                owner.device(),
                isHost() ? "pinned host" : "device",
                name,
                owner.isDevice() ? "" : " of " + owner,
                exactSize(bytes),
                refusal == null
                    ? "the pool's limit is " + Units.size(limit)
                    : "the driver says: " + refusal.getMessage(),
                Units.size(statistics.liveBytes()),
                Units.count(statistics.liveBuffers(), "buffer"),
                Units.size(statistics.cachedBytes()),
                statistics.cachedBytes() == 0
                    ? ""
                    : ", in pieces of at most " + Units.size(pool.largestFreeBytes()),
                MemoryUsageReport.format(
                    " The most is held by:", usage.memoryOfOwners(), Set.of(pool.space())));
    return refusal == null ? new DeviceException(message) : new DeviceException(message, refusal);
  }

  /** A size, followed by its count of bytes if its unit is a larger one. */
  private static String exactSize(long bytes) {
    String size = Units.size(bytes);
    String exact = Units.count(bytes, "byte");
    return size.equals(exact) ? size : size + " (" + exact + ")";
  }
}
