package dev.weir.sanitizer.order;

import java.util.ArrayDeque;
import java.util.List;

/**
 * What one command of an unordered stream waited for, kept as edges and not yet summed into a
 * clock.
 *
 * <p>In a large task graph each command follows a different large set, and a clock for each would
 * cost the square of their number. But a command nearly always conflicts with ones that are only a
 * few edges away, so a short search answers it. The clock is made only when that search runs long.
 *
 * <p>The graph can be as deep as the trace is long, so nothing here recurses.
 */
final class LazyJoin {
  /** Giving up is dear here, so a search runs this many times as long as one through a history. */
  private static final int PATIENCE = 20;

  // The command's own stamp. A census keeps its slot, so what clocks say of it stays true.
  private final int slot;
  private final long epoch;

  // What it follows is these frontiers, which never change, together with the sum.
  private List<CausalPast> awaited;
  private VectorClock sum = VectorClock.EMPTY;

  /** The latest walk that came by. */
  private long visit;

  /** A memo: the epoch of a command that it follows. */
  private long confirmed;

  LazyJoin(int slot, long epoch, List<CausalPast> awaited) {
    this.slot = slot;
    this.epoch = epoch;
    this.awaited = awaited;
  }

  boolean covers(int stampSlot, long stampEpoch, EpochTable timeline) {
    long walk = timeline.newWalk();
    var ahead = new ArrayDeque<LazyJoin>(List.of(this));
    for (int steps = 0; !ahead.isEmpty(); steps++) {
      if (steps > PATIENCE * timeline.longSearch()) {
        return stampEpoch <= toClock(timeline).get(stampSlot);
      }
      LazyJoin next = ahead.pop();
      boolean found = next.confirmed == stampEpoch || stampEpoch <= next.sum.get(stampSlot);
      for (CausalPast event : next.awaited) {
        found |= event.plainlyCovers(stampSlot, stampEpoch);
        // A command follows nothing that is newer than itself.
        if (event.links != null && event.epoch > stampEpoch && event.links.firstVisit(walk)) {
          ahead.push(event.links);
        }
      }
      if (found) {
        confirmed = stampEpoch;
        return true;
      }
    }
    return false;
  }

  /** Sums it, and all that it leads to, for good. */
  VectorClock toClock(EpochTable timeline) {
    var path = new ArrayDeque<LazyJoin>(List.of(this));
    while (!path.isEmpty()) {
      LazyJoin next = path.element();
      next.dropIfComplete(timeline);
      int depth = path.size();
      for (CausalPast event : next.awaited) {
        if (event.links != null && !event.links.awaited.isEmpty()) {
          path.push(event.links);
        }
      }
      if (path.size() == depth) {
        for (CausalPast event : path.pop().awaited) {
          next.sum =
              event.addPlainlyTo(
                  event.links == null ? next.sum : timeline.clocks.join(next.sum, event.links.sum));
        }
        next.awaited = List.of();
      }
    }
    return sum;
  }

  /** Adds it to a clock, visiting only the commands that the clock lacks. */
  VectorClock addTo(VectorClock closed, EpochTable timeline) {
    long walk = timeline.newWalk();
    VectorClock clock = closed;
    var ahead = new ArrayDeque<LazyJoin>(List.of(this));
    while (!ahead.isEmpty()) {
      LazyJoin next = ahead.pop();
      next.dropIfComplete(timeline);
      clock = timeline.clocks.join(clock, next.sum);
      for (CausalPast event : next.awaited) {
        if (event.links == null) {
          clock = event.addPlainlyTo(clock);
        } else if (event.epoch > closed.get(event.slot) && event.links.firstVisit(walk)) {
          clock = event.addPlainlyTo(clock);
          ahead.push(event.links);
        }
      }
    }
    return clock;
  }

  /** Counts each part as a frontier of its own, which can only tell more commands apart. */
  void addTo(ClockCompactor census, long walk, EpochTable timeline) {
    var ahead = new ArrayDeque<LazyJoin>(firstVisit(walk) ? List.of(this) : List.of());
    while (!ahead.isEmpty()) {
      LazyJoin next = ahead.pop();
      next.dropIfComplete(timeline);
      census.keep(next.slot, next.epoch);
      census.add(next.sum, 0, 0);
      for (CausalPast event : next.awaited) {
        if (event.links == null || event.links.firstVisit(walk)) {
          census.add(event.base, event.slot, event.epoch);
          if (event.links != null) {
            ahead.push(event.links);
          }
        }
      }
    }
  }

  private void dropIfComplete(EpochTable timeline) {
    if (timeline.isComplete(slot, epoch)) {
      awaited = List.of();
      sum = VectorClock.EMPTY;
    }
  }

  private boolean firstVisit(long walk) {
    boolean first = visit != walk;
    visit = walk;
    return first;
  }
}
