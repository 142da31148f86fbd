package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.handle.Handles;
import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.ClockCompactor;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.trace.Space;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Who has touched which bytes. Each living buffer has its own history, which its free needs whole;
 * when it ends, what still matters moves to its address space, for {@code reuse-race}.
 */
public final class ShadowMemory {
  private static final int HOST = -1;

  private final EpochTable timeline;
  private final AccessHistory.Tally tally = new AccessHistory.Tally();
  private final ConflictLimit limit;
  private final ConflictScan sweep;
  private final Map<Integer, AddressSpace> spaces = new HashMap<>();
  private long ended;

  /** Keeps the accesses of one timeline's commands. */
  public ShadowMemory(EpochTable timeline, ConflictLimit limit) {
    this.limit = limit;
    this.timeline = timeline;
    sweep = new ConflictScan(timeline, tally, limit);
  }

  /** Gives a new buffer an address, at which it shares bytes with others. */
  public void place(TrackedBuffer buffer, long address, Space space, int device) {
    if (buffer.bytes() > 0) {
      buffer.extent =
          spaces
              .computeIfAbsent(space == Space.HOST ? HOST : device, _ -> new AddressSpace(tally))
              .place(buffer, address);
    }
  }

  /**
   * Checks an access, and remembers it if a command makes it. The host's need no record, since
   * every later command follows them.
   *
   * @param last the last byte's offset, which is {@code first - 1} for an empty range
   * @param after the command with all that it follows
   * @return the conflicts, in a list that is valid until the next call
   */
  public List<Conflict> access(
      TrackedBuffer buffer,
      long first,
      long last,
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
    sweep.begin(buffer, after, tree);
    recent.sweep(first, last, tree, after, buffer, sweep.conflicts);
    if (buffer.history != null) {
      sweep.through(buffer.history, first, last, 0, true);
    }
    if (buffer.extent != null && first <= last) {
      sweepAddresses(buffer.extent, buffer.extent.first + first, buffer.extent.first + last, after);
    }
    if (command != null && !recent.add(first, last, tree, after, command)) {
      wholeHistory(buffer).add(tree, first, last, after.slot(), after.epoch(), command, buffer);
    }
    return sweep.conflicts;
  }

  /** A living buffer's history, with its recent uses moved in. */
  private AccessHistory wholeHistory(TrackedBuffer buffer) {
    AccessHistory history = buffer.history;
    if (history == null) {
      history = new AccessHistory(tally);
      buffer.history = history;
    }
    if (buffer.recent != null) {
      buffer.recent.flush(history, buffer);
    }
    return history;
  }

  private void sweepAddresses(
      AddressRegion.Extent extent, long first, long last, CausalPast after) {
    AddressRegion zone = extent.zone;
    if (zone.everShared()
        || extent.clearedEpoch == 0
        || !after.plainlyCovers(extent.clearedSlot, extent.clearedEpoch)) {
      sweep.through(zone.freed, first, last, -extent.first, true);
      if (extent.clearedEpoch == 0
          && after.epoch() > 0
          && sweep.followsAll(zone.freed, extent.first, extent.last)) {
        extent.clearedSlot = after.slot();
        extent.clearedEpoch = after.epoch();
      }
    }
    sweep.through(extent.space.abandoned, first, last, -extent.first, false);
    if (zone.everShared()) {
      for (AddressRegion.Extent alias : zone.overlapping(first, last)) {
        if (alias != extent) {
          sweep.through(
              wholeHistory(alias.buffer),
              Math.max(first, alias.first) - alias.first,
              Math.min(last, alias.last) - alias.first,
              alias.first - extent.first,
              false);
        }
      }
    }
  }

  /** The accesses through a living buffer that a frontier does not cover, or enough of them. */
  public List<Conflict> uncovered(TrackedBuffer buffer, CausalPast covered) {
    var uncovered = new ArrayList<Conflict>();
    AccessHistory history = wholeHistory(buffer);
    for (int each = 0; each < AccessHistory.TREES; each++) {
      int tree = each;
      limit.startSearch();
      IntervalNode.forEach(
          history.trees[tree],
          use -> {
            if (!limit.isReached() && !covered.covers(use.slot, use.epoch)) {
              limit.add(
                  buffer,
                  "free",
                  Conflict.with(use.command, buffer, tree, use.first, use.last),
                  uncovered);
            }
          });
    }
    return uncovered;
  }

  /** Frees a buffer whose allocator waits for all its users, or for those in {@code awaited}. */
  public void free(TrackedBuffer buffer, boolean awaitsAll, @Nullable CausalPast awaited) {
    AddressRegion.Extent extent = buffer.extent;
    end(buffer, extent == null || awaitsAll ? null : extent.zone.freed);
    if (extent != null && (awaitsAll || (awaited != null && !awaited.isComplete()))) {
      extent.zone.freed.forget(extent.first, extent.last, awaitsAll ? null : awaited);
    }
  }

  /** Ends a buffer whose id was taken by another. */
  public void abandon(TrackedBuffer buffer) {
    end(buffer, buffer.extent == null ? null : buffer.extent.space.abandoned);
  }

  private void end(TrackedBuffer buffer, @Nullable AccessHistory heir) {
    AddressRegion.Extent extent = buffer.extent;
    AccessHistory history = wholeHistory(buffer);
    for (int tree = 0; tree < AccessHistory.TREES; tree++) {
      for (AccessRecord use : history.drain(tree)) {
        if (heir != null
            && extent != null
            && use.first <= use.last
            && !timeline.isComplete(use.slot, use.epoch)) {
          heir.add(tree, extent.first + use.first, extent.first + use.last, use);
        }
      }
    }
    if (extent != null) {
      extent.space.remove(extent);
    }
    buffer.recent = null;
    buffer.history = null;
    buffer.extent = null;
    buffer.ready = null;
    buffer.recorded = null;
    buffer.endOrdinal = ++ended;
  }

  /** Forgets what was done in a range through freed buffers. */
  public void reclaim(long address, long bytes, Space space, int device) {
    AddressSpace addresses = spaces.get(space == Space.HOST ? HOST : device);
    if (addresses != null && bytes > 0) {
      long first = AddressSpace.sortable(address);
      addresses.forget(first, first + (bytes - 1));
    }
  }

  /** How many accesses are remembered. */
  public long size() {
    return tally.uses;
  }

  /**
   * How many pending accesses through long-freed buffers were dropped where memory is used again.
   */
  public long forgotten() {
    return spaces.values().stream().mapToLong(AddressSpace::regretted).sum();
  }

  /**
   * Gives every access its stamp from a settled census, and drops those that say nothing new.
   *
   * @param foldAbove with more accesses than this left, runs of like commands are folded
   * @param forgetAbove with more than this left from ended buffers, the long-ended ones' are
   *     dropped
   */
  public void compact(
      ClockCompactor census, Collection<TrackedBuffer> live, long foldAbove, long forgetAbove) {
    var living = new ArrayList<AccessHistory>();
    for (TrackedBuffer buffer : live) {
      if (buffer.recent != null) {
        living.add(wholeHistory(buffer));
      }
      if (buffer.extent != null) {
        buffer.extent.clearedEpoch = 0;
      }
    }
    var gone = new ArrayList<AccessHistory>();
    for (AddressSpace space : spaces.values()) {
      gone.addAll(space.histories());
    }
    living.forEach(history -> Compaction.restamp(history, census));
    long fromGone = 0;
    for (AccessHistory history : gone) {
      fromGone += Compaction.restamp(history, census);
    }
    if (tally.uses - fromGone > foldAbove) {
      living.forEach(Compaction::fold);
    }
    if (fromGone > forgetAbove) {
      spaces.values().forEach(space -> space.dropEndedBy(ended - Handles.REMEMBERED));
    }
  }
}
