package dev.weir.sanitizer.order;

import java.util.ArrayDeque;
import java.util.List;

/**
 * The events that one command of an unordered stream waited for, stored as graph edges and not yet
 * joined into a vector clock.
 *
 * <p>In a large task graph each command happens after a different large set of commands, so a clock
 * for each would take quadratic memory. But a command nearly always conflicts only with commands
 * that are a few edges away, so a short search answers the happens-before test. The clock is built
 * only when that search runs long.
 *
 * <p>The graph can be as deep as the trace is long, so nothing here recurses.
 */
final class LazyJoin {
  /**
   * Building the clock is costly, so this search may run this many times as long as a search of an
   * access history.
   */
  private static final int SEARCH_FACTOR = 20;

  // The command's own timestamp. Compaction keeps its slot, so the clocks' entries for it stay
  // valid.
  private final int slot;
  private final long epoch;

  // The command happens after the union of these two. The awaited causal pasts never change.
  private List<CausalPast> awaited;
  private VectorClock joined = VectorClock.EMPTY;

  /** The latest traversal that visited it. */
  private long lastTraversal;

  /** Memoized: the epoch of one command that happens before this one. */
  private long knownPredecessor;

  LazyJoin(int slot, long epoch, List<CausalPast> awaited) {
    this.slot = slot;
    this.epoch = epoch;
    this.awaited = awaited;
  }

  boolean contains(int commandSlot, long commandEpoch, EpochTable epochTable) {
    long traversal = epochTable.newTraversal();
    var toVisit = new ArrayDeque<LazyJoin>(List.of(this));
    for (int steps = 0; !toVisit.isEmpty(); steps++) {
      if (steps > SEARCH_FACTOR * epochTable.longSearchSteps()) {
        return commandEpoch <= toClock(epochTable).get(commandSlot);
      }
      LazyJoin next = toVisit.pop();
      epochTable.countStep();
      boolean found =
          next.knownPredecessor == commandEpoch || commandEpoch <= next.joined.get(commandSlot);
      for (CausalPast event : next.awaited) {
        found |= event.containsWithoutSearch(commandSlot, commandEpoch);
        // A command cannot happen after one with a later epoch.
        if (event.lazyJoin != null
            && event.epoch > commandEpoch
            && event.lazyJoin.firstVisit(traversal)) {
          toVisit.push(event.lazyJoin);
        }
      }
      if (found) {
        knownPredecessor = commandEpoch;
        return true;
      }
    }
    return false;
  }

  /**
   * Joins its edges, and those of every lazy join that they reach, into clocks that replace the
   * edges.
   */
  VectorClock toClock(EpochTable epochTable) {
    var path = new ArrayDeque<LazyJoin>(List.of(this));
    while (!path.isEmpty()) {
      LazyJoin next = path.element();
      epochTable.countStep();
      next.dropIfComplete(epochTable);
      int depth = path.size();
      for (CausalPast event : next.awaited) {
        if (event.lazyJoin != null && !event.lazyJoin.awaited.isEmpty()) {
          path.push(event.lazyJoin);
        }
      }
      if (path.size() == depth) {
        for (CausalPast event : path.pop().awaited) {
          next.joined =
              event.joinClockAndTimestampInto(
                  event.lazyJoin == null
                      ? next.joined
                      : epochTable.clocks.join(next.joined, event.lazyJoin.joined));
        }
        next.awaited = List.of();
      }
    }
    return joined;
  }

  /**
   * Joins it into {@code target}, visiting only the commands that the target lacks. The target must
   * contain whatever happens before its commands.
   */
  VectorClock joinInto(VectorClock target, EpochTable epochTable) {
    long traversal = epochTable.newTraversal();
    VectorClock clock = target;
    var toVisit = new ArrayDeque<LazyJoin>(List.of(this));
    while (!toVisit.isEmpty()) {
      LazyJoin next = toVisit.pop();
      epochTable.countStep();
      next.dropIfComplete(epochTable);
      clock = epochTable.clocks.join(clock, next.joined);
      for (CausalPast event : next.awaited) {
        if (event.lazyJoin == null) {
          clock = event.joinClockAndTimestampInto(clock);
        } else if (event.epoch > target.get(event.slot) && event.lazyJoin.firstVisit(traversal)) {
          clock = event.joinClockAndTimestampInto(clock);
          toVisit.push(event.lazyJoin);
        }
      }
    }
    return clock;
  }

  /**
   * Registers each edge as a separate root. That is safe, since more roots can only distinguish
   * more commands.
   */
  void addRoots(ClockCompactor compactor, long traversal, EpochTable epochTable) {
    var toVisit = new ArrayDeque<LazyJoin>(firstVisit(traversal) ? List.of(this) : List.of());
    while (!toVisit.isEmpty()) {
      LazyJoin next = toVisit.pop();
      epochTable.countStep();
      next.dropIfComplete(epochTable);
      compactor.keepSlot(next.slot, next.epoch);
      compactor.addRoot(next.joined, 0, 0);
      for (CausalPast event : next.awaited) {
        if (event.lazyJoin == null || event.lazyJoin.firstVisit(traversal)) {
          compactor.addRoot(event.base, event.slot, event.epoch);
          if (event.lazyJoin != null) {
            toVisit.push(event.lazyJoin);
          }
        }
      }
    }
  }

  private void dropIfComplete(EpochTable epochTable) {
    if (epochTable.isComplete(slot, epoch)) {
      awaited = List.of();
      joined = VectorClock.EMPTY;
    }
  }

  private boolean firstVisit(long traversal) {
    boolean first = lastTraversal != traversal;
    lastTraversal = traversal;
    return first;
  }
}
