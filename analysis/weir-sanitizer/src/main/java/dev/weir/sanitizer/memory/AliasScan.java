package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.memory.AddressRegion.BufferExtent;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.sanitizer.order.VectorClock;
import org.jspecify.annotations.Nullable;

/**
 * Checks an access against those made through the other live buffers at its addresses.
 *
 * <p>An arena may have any number of them. So once a search has run long, each subtree of the
 * region's extents remembers a clock that contains its buffers' commands, and a later access whose
 * clock dominates that one skips the subtree. An extent has such a bound only if its children do.
 */
final class AliasScan {
  private final EpochTable epochTable;
  private final AccessHistory.RecordCounter counter;
  private final ConflictScan conflictScan;
  private final OrderScan orderScan;

  // The current search, and how many aliases it has visited.
  private long first;
  private long last;
  private boolean write;
  private int visited;

  AliasScan(
      EpochTable epochTable,
      AccessHistory.RecordCounter counter,
      ConflictScan conflictScan,
      OrderScan orderScan) {
    this.epochTable = epochTable;
    this.counter = counter;
    this.conflictScan = conflictScan;
    this.orderScan = orderScan;
  }

  /** Searches a range of addresses, for the access that the {@link ConflictScan} has begun. */
  void scan(BufferExtent accessed, long from, long to, boolean isWrite) {
    first = from;
    last = to;
    write = isWrite;
    visited = 0;
    var _ = scanSubtree(accessed.region.extents(), accessed);
  }

  /** Returns whether the subtree now has a bound that the access dominates. */
  private boolean scanSubtree(@Nullable BufferExtent node, BufferExtent accessed) {
    if (node == null) {
      return true;
    }
    epochTable.countStep();
    if (node.subtreeLast < first) {
      return false;
    }
    VectorClock bound = write ? node.accessesBound : node.writesBound;
    if (isLong() && orderScan.dominates(bound)) {
      return true;
    }
    boolean ordered = scanSubtree(node.left, accessed);
    ordered &= node != accessed && node.overlaps(first, last) && scanAlias(node, accessed);
    ordered &= node.first <= last && scanSubtree(node.right, accessed);
    if (ordered && write) {
      node.accessesBound = orderScan.tighten(bound);
    } else if (ordered) {
      node.writesBound = orderScan.tighten(bound);
    }
    return ordered;
  }

  /** Returns whether the access is known to happen after all that it could conflict with there. */
  private boolean scanAlias(BufferExtent alias, BufferExtent accessed) {
    AccessHistory history = alias.buffer.wholeHistory(counter);
    conflictScan.scan(
        history,
        Math.max(first, alias.first) - alias.first,
        Math.min(last, alias.last) - alias.first,
        alias.first - accessed.first,
        false);
    visited++;
    return isLong() && orderScan.happensAfterConflicting(history);
  }

  private boolean isLong() {
    return visited >= epochTable.longSearchSteps();
  }
}
