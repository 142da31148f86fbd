package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.sanitizer.order.VectorClock;
import org.jspecify.annotations.Nullable;

/**
 * Tests whether one access happens after a whole set of records, so that searches can skip them.
 * One instance is reused for every access.
 */
final class OrderScan {
  private static final int SHORT_SEARCH_STEPS = 64;

  private final EpochTable epochTable;

  // The current access. Its clock is built only if a search runs long, and the last result of
  // tighten() is kept, since neighbouring subtrees mostly share one bound.
  private CausalPast past;
  private int accessTree;
  private @Nullable VectorClock clock;
  private @Nullable VectorClock lastBound;
  private @Nullable VectorClock lastTightened;

  /** How many records the current short search has met. */
  private int orderedSeen;

  OrderScan(EpochTable epochTable) {
    this.epochTable = epochTable;
    past = new CausalPast(epochTable);
  }

  /** Starts on an access, which belongs in the tree {@code kind}. */
  void begin(CausalPast after, int kind) {
    past = after;
    accessTree = kind;
    if (clock != null) {
      clock = null;
      lastBound = null;
      lastTightened = null;
    }
  }

  /**
   * Whether the access happens after every record in a range. It gives up, and answers no, after a
   * short search.
   */
  boolean happensAfterAll(AccessHistory history, long from, long to) {
    AccessArray array = history.array;
    long overlapping = array.overlapping(from, to);
    for (long rest = overlapping; rest != 0; rest &= rest - 1) {
      int i = Long.numberOfTrailingZeros(rest);
      if (!past.containsWithoutSearch(array.slot(i), array.epoch(i))) {
        return false;
      }
    }
    orderedSeen = Long.bitCount(overlapping);
    for (int each = 0; each < AccessHistory.TREES; each++) {
      if (!happensAfterAll(history.root(each), from, to)) {
        return false;
      }
    }
    return true;
  }

  private boolean happensAfterAll(@Nullable AccessRecord node, long from, long to) {
    if (node == null || node.subtreeLast < from) {
      return true;
    }
    if (node.overlaps(from, to)
        && (++orderedSeen > SHORT_SEARCH_STEPS
            || !past.containsWithoutSearch(node.slot, node.epoch))) {
      return false;
    }
    return happensAfterAll(node.left, from, to)
        && (node.first > to || happensAfterAll(node.right, from, to));
  }

  /**
   * Whether the access happens after every record of a subtree. The answer is memoized in the
   * subtree's upper bound, so that 100,000 reads that each happen after the same 100,000 writes do
   * not take quadratic time.
   */
  boolean happensAfterSubtree(@Nullable AccessRecord node) {
    if (node == null) {
      return true;
    }
    epochTable.countStep();
    if (dominates(node.upperBound)) {
      return true;
    }
    if (!past.contains(node.slot, node.epoch)
        || !happensAfterSubtree(node.left)
        || !happensAfterSubtree(node.right)) {
      return false;
    }
    node.upperBound = tighten(node.upperBound);
    return true;
  }

  /** Whether the access happens after every record of a history that it could conflict with. */
  boolean happensAfterConflicting(AccessHistory history) {
    AccessArray array = history.array;
    for (int i = 0; i < array.size(); i++) {
      if (AccessHistory.writes(array.tree(i) | accessTree)
          && !past.contains(array.slot(i), array.epoch(i))) {
        return false;
      }
    }
    for (int each = 0; each < AccessHistory.TREES; each++) {
      if (AccessHistory.writes(each | accessTree) && !happensAfterSubtree(history.root(each))) {
        return false;
      }
    }
    return true;
  }

  /** Whether there is a bound, and the access happens after all its commands. */
  boolean dominates(@Nullable VectorClock upperBound) {
    return upperBound != null && epochTable.dominates(clock(), upperBound);
  }

  /**
   * A new bound for commands that the access happens after. If they had one, both clocks contain
   * them, so their meet does too, and more later accesses will dominate the meet.
   */
  VectorClock tighten(@Nullable VectorClock upperBound) {
    VectorClock current = clock();
    if (upperBound == null) {
      return current;
    }
    if (upperBound != lastBound || lastTightened == null) {
      lastBound = upperBound;
      lastTightened = epochTable.meet(upperBound, current);
    }
    return lastTightened;
  }

  private VectorClock clock() {
    if (clock == null) {
      clock = past.toClock();
    }
    return clock;
  }
}
