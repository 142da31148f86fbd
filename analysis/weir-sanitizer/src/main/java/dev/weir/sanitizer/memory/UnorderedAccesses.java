package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.ClockCompactor;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;

/** Lists the accesses in a buffer's history that its free does not happen after. */
final class UnorderedAccesses {
  private UnorderedAccesses() {}

  /** Whether a buffer is known to have none, without the work of listing them. */
  static boolean areNone(TrackedBuffer buffer, CausalPast covered) {
    AccessHistory history = buffer.history;
    return (buffer.recent == null || buffer.recent.areAllIn(covered))
        && (history == null || (!history.hasTrees() && history.array.areAllIn(covered)));
  }

  static List<Conflict> upToLimit(
      AccessHistory history, CausalPast covered, TrackedBuffer buffer, ConflictLimit limit) {
    history.buildTrees();
    var unorderedAccesses = new ArrayList<Conflict>();
    for (int each = 0; each < AccessHistory.TREES; each++) {
      int tree = each;
      limit.startSearch();
      IntervalNode.forEach(
          history.root(tree),
          record -> {
            if (!limit.isReached() && !covered.contains(record.slot, record.epoch)) {
              limit.add(
                  buffer,
                  "free",
                  Conflict.with(record, tree, record.first, record.last),
                  unorderedAccesses);
            }
          });
    }
    return unorderedAccesses;
  }

  static Collection<PendingAccess> latestOfEachSlot(AccessHistory history, CausalPast covered) {
    history.buildTrees();
    var latest = new LinkedHashMap<Integer, PendingAccess>();
    for (int each = 0; each < AccessHistory.TREES; each++) {
      int tree = each;
      IntervalNode.forEach(
          history.root(tree),
          record -> {
            if (!covered.contains(record.slot, record.epoch)) {
              latest.merge(
                  record.slot,
                  new PendingAccess(
                      Conflict.with(record, tree, record.first, record.last),
                      new ClockCompactor.Timestamp(record.slot, record.epoch)),
                  PendingAccess::later);
            }
          });
    }
    return latest.values();
  }
}
