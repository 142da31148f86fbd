package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.handle.HandleRegistry;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.ClockCompactor;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.trace.Space;
import dev.weir.trace.stride.ByteSet;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The shadow memory: which commands have accessed which bytes.
 *
 * <p>Each live buffer has its own history, because its free must be checked against every pending
 * access. When the buffer is freed, its pending accesses move to its address space, where a later
 * buffer at the same addresses can have a {@code reuse-race} with them.
 */
public final class ShadowMemory {
  private static final int HOST = -1;

  private final EpochTable epochTable;
  private final AccessHistory.RecordCounter counter = new AccessHistory.RecordCounter();
  private final ConflictLimit limit;
  private final OrderScan orderScan;
  private final ConflictScan conflictScan;
  private final AliasScan aliasScan;
  private final Map<Integer, AddressSpace> spaces = new HashMap<>();
  private long endedBuffers;

  /** Records the accesses of the commands whose timestamps come from this table. */
  public ShadowMemory(EpochTable epochTable, ConflictLimit limit) {
    this.limit = limit;
    this.epochTable = epochTable;
    orderScan = new OrderScan(epochTable);
    conflictScan = new ConflictScan(epochTable, counter, limit, orderScan);
    aliasScan = new AliasScan(epochTable, counter, conflictScan, orderScan);
  }

  /** Gives a new buffer an address, at which it may overlap other buffers. */
  public void place(TrackedBuffer buffer, long address, Space space, int device) {
    if (buffer.bytes() > 0) {
      buffer.space =
          spaces.computeIfAbsent(
              space == Space.HOST ? HOST : device, _ -> new AddressSpace(counter));
      buffer.address = address;
      placeAgain(buffer);
    }
  }

  /** Returns a freed buffer to its addresses, for an access by a graph that still uses them. */
  public void placeAgain(TrackedBuffer buffer) {
    if (buffer.space != null) {
      buffer.extent = buffer.space.place(buffer, buffer.address);
    }
  }

  /**
   * Assigns a live buffer to a pool. Memory moves between pools only through the driver's free,
   * which waits for its users, so the accesses that other pools' buffers made there are forgotten.
   */
  public void assignPool(TrackedBuffer buffer, String pool) {
    buffer.pool = pool;
    AddressRegion.BufferExtent extent = buffer.extent;
    if (extent != null && extent.region.mayHaveOtherPool(pool)) {
      extent.region.freed.forget(
          extent.first,
          extent.last,
          (_, _, through) -> through.pool != null && !through.pool.equals(pool));
    }
  }

  /**
   * Checks an access, and records it if a command makes it. The host's accesses need no record,
   * since every later command happens after them.
   *
   * @param last the last byte's offset, which is {@code first - 1} for an empty range
   * @param strided its bytes if it has gaps, which span the range
   * @param after the causal past of the access, which includes its command
   * @param command null for an access by the host
   * @return the conflicts, in a list that is valid until the next call
   */
  public List<Conflict> access(
      TrackedBuffer buffer,
      long first,
      long last,
      @Nullable ByteSet strided,
      boolean write,
      boolean assumed,
      CausalPast after,
      @Nullable CommandInfo command) {
    int tree = AccessHistory.tree(write, assumed);
    RecentAccesses recent = buffer.recent;
    if (recent == null) {
      recent = new RecentAccesses();
      buffer.recent = recent;
    }
    conflictScan.begin(buffer, strided, after, tree);
    if (strided == null) {
      recent.scan(first, last, tree, after, buffer, conflictScan.conflicts);
    } else {
      buffer.wholeHistory(counter);
    }
    if (buffer.history != null) {
      conflictScan.scan(buffer.history, first, last, 0, true);
    }
    AddressRegion.BufferExtent extent = buffer.extent;
    if (extent != null && first <= last) {
      scanAddresses(extent, extent.first + first, extent.first + last, write, after);
    }
    if (extent != null && command != null) {
      extent.region.clearBoundsAbove(extent);
    }
    if (command != null && (strided != null || !recent.add(first, last, tree, after, command))) {
      buffer
          .wholeHistory(counter)
          .add(tree, first, last, strided, after.slot(), after.epoch(), command, buffer);
    }
    return conflictScan.conflicts;
  }

  /**
   * An unordered access at which the last {@link #access} gave up, because the comparison of
   * strided accesses took too long. It and others may conflict, or may not.
   */
  public @Nullable Conflict undecided() {
    return conflictScan.undecided;
  }

  /** Checks an access against those made to the same addresses through other buffers. */
  private void scanAddresses(
      AddressRegion.BufferExtent extent, long first, long last, boolean write, CausalPast after) {
    AddressRegion region = extent.region;
    if (region.hasHadAliases()
        || extent.checkedEpoch == 0
        || !after.containsWithoutSearch(extent.checkedSlot, extent.checkedEpoch)) {
      conflictScan.scan(region.freed, first, last, -extent.first, true);
      if (extent.checkedEpoch == 0
          && after.epoch() > 0
          && orderScan.happensAfterAll(region.freed, extent.first, extent.last)) {
        extent.checkedSlot = after.slot();
        extent.checkedEpoch = after.epoch();
      }
    }
    conflictScan.scan(extent.space.abandoned, first, last, -extent.first, false);
    if (region.hasHadAliases()) {
      aliasScan.scan(extent, first, last, write);
    }
  }

  /**
   * The accesses through a live buffer whose commands are not in {@code covered}, up to the
   * conflict limit.
   */
  public List<Conflict> unorderedAccesses(TrackedBuffer buffer, CausalPast covered) {
    return UnorderedAccesses.areNone(buffer, covered)
        ? List.of()
        : UnorderedAccesses.upToLimit(buffer.wholeHistory(counter), covered, buffer, limit);
  }

  /**
   * The accesses through a live buffer whose commands are not in {@code covered}. Of those in one
   * slot only the latest is listed, since whatever happens after it happens after the others.
   */
  public Collection<PendingAccess> latestUnorderedAccesses(
      TrackedBuffer buffer, CausalPast covered) {
    return UnorderedAccesses.areNone(buffer, covered)
        ? List.of()
        : UnorderedAccesses.latestOfEachSlot(buffer.wholeHistory(counter), covered);
  }

  /** Frees a buffer whose allocator waits for all its users, or for those in {@code awaited}. */
  public void free(TrackedBuffer buffer, boolean awaitsAll, @Nullable CausalPast awaited) {
    AddressRegion.BufferExtent extent = buffer.extent;
    end(buffer, extent == null || awaitsAll ? null : extent.region.freed);
    if (extent != null && (awaitsAll || (awaited != null && !awaited.isComplete()))) {
      extent.region.freed.forget(
          extent.first,
          extent.last,
          (slot, epoch, _) -> awaitsAll || (awaited != null && awaited.contains(slot, epoch)));
    }
  }

  /** Ends a live buffer whose id has been reused for another. */
  public void abandon(TrackedBuffer buffer) {
    end(buffer, buffer.extent == null ? null : buffer.extent.space.abandoned);
  }

  private void end(TrackedBuffer buffer, @Nullable AccessHistory destination) {
    AddressRegion.BufferExtent extent = buffer.extent;
    long shift = extent == null ? 0 : extent.first;
    if (buffer.history != null) {
      buffer.wholeHistory(counter).movePending(destination, shift, epochTable);
    } else if (buffer.recent != null && destination != null) {
      buffer.recent.copyPending(destination, shift, buffer, epochTable);
    }
    if (extent != null) {
      extent.region.notePool(buffer.pool);
      extent.space.remove(extent);
    }
    buffer.recent = null;
    buffer.history = null;
    buffer.extent = null;
    buffer.allocationPast = null;
    buffer.recordedStreams = null;
    buffer.endOrdinal = ++endedBuffers;
  }

  /** Forgets the accesses that were made to a range through freed buffers. */
  public void reclaim(long address, long bytes, Space space, int device) {
    AddressSpace addresses = spaces.get(space == Space.HOST ? HOST : device);
    if (addresses != null && bytes > 0) {
      long first = AddressSpace.sortable(address);
      addresses.forget(first, first + (bytes - 1));
    }
  }

  /** How many access records the histories hold. */
  public long size() {
    return counter.count;
  }

  /**
   * How many pending accesses through long-freed buffers were dropped, in address spaces where that
   * memory is in use again.
   */
  public long forgottenAccesses() {
    return spaces.values().stream().mapToLong(AddressSpace::droppedInReusedMemory).sum();
  }

  /**
   * Gives every record its representative timestamp, and drops the redundant ones.
   *
   * @param compactor one that has chosen its representatives
   * @param mergeAbove if more records of live buffers remain, adjacent ranges of similar commands
   *     are merged
   * @param forgetAbove if more records of freed buffers remain, those of long-freed buffers are
   *     dropped
   */
  public void compact(
      ClockCompactor compactor, Collection<TrackedBuffer> live, long mergeAbove, long forgetAbove) {
    var liveHistories = new ArrayList<AccessHistory>();
    for (TrackedBuffer buffer : live) {
      if (buffer.recent != null) {
        liveHistories.add(buffer.wholeHistory(counter));
      }
      if (buffer.extent != null) {
        buffer.extent.checkedEpoch = 0;
        buffer.extent.clearBounds();
      }
    }
    var freedHistories = new ArrayList<AccessHistory>();
    for (AddressSpace space : spaces.values()) {
      freedHistories.addAll(space.histories());
    }
    liveHistories.forEach(history -> HistoryCompaction.retimestamp(history, compactor));
    long freedRecords = 0;
    for (AccessHistory history : freedHistories) {
      freedRecords += HistoryCompaction.retimestamp(history, compactor);
    }
    if (counter.count - freedRecords > mergeAbove) {
      liveHistories.forEach(HistoryCompaction::mergeAdjacent);
    }
    if (freedRecords > forgetAbove) {
      spaces
          .values()
          .forEach(space -> space.dropFreedUpTo(endedBuffers - HandleRegistry.MAX_REMEMBERED));
    }
  }
}
