package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.EpochTable;
import dev.weir.trace.stride.ByteSet;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Checks one access against access histories. It collects the conflicting accesses that do not
 * happen before this one, and removes the records that no longer matter. One instance is reused for
 * every access.
 *
 * <p>A write <em>supersedes</em> an access that happens before it and whose bytes it contains,
 * since whatever would race with that access races with the write too. FastTrack forgets earlier
 * accesses at a write for the same reason.
 */
final class ConflictScan {
  final List<Conflict> conflicts = new ArrayList<>();

  /** The first unordered record that was too costly to compare with the access. */
  @Nullable Conflict undecided;

  private final EpochTable epochTable;
  private final AccessHistory.RecordCounter counter;
  private final ConflictLimit limit;
  private final StridedScan stridedScan;
  private final OrderScan orderScan;

  // The current access.
  private @Nullable TrackedBuffer buffer;
  private @Nullable ByteSet stridedOffsets;
  private CausalPast past;
  private int accessTree;

  // The current search of one tree. orderedSeen counts the records that it visited in vain.
  private long first;
  private long last;
  private @Nullable ByteSet strided;
  private long toOffset;
  private int tree;
  private boolean supersedes;
  private int orderedSeen;
  private boolean gaveUp;

  ConflictScan(
      EpochTable epochTable,
      AccessHistory.RecordCounter counter,
      ConflictLimit limit,
      OrderScan orderScan) {
    this.orderScan = orderScan;
    this.limit = limit;
    this.epochTable = epochTable;
    this.counter = counter;
    stridedScan = new StridedScan(epochTable);
    past = new CausalPast(epochTable);
  }

  /**
   * Starts checking an access, which belongs in the tree {@code kind} and has the causal past
   * {@code after}. It has {@code withGaps} unless it is a plain range.
   */
  void begin(TrackedBuffer accessed, @Nullable ByteSet withGaps, CausalPast after, int kind) {
    stridedScan.beginAccess();
    orderScan.begin(after, kind);
    undecided = null;
    stridedOffsets = withGaps;
    buffer = accessed;
    past = after;
    accessTree = kind;
    if (!conflicts.isEmpty()) {
      conflicts.clear();
    }
  }

  /**
   * Searches a range of one history.
   *
   * @param shift what to add to a position in the history to get an offset in the accessed buffer
   * @param replaceable whether this access may supersede records there, which it may only if its
   *     own record will last as long as they would
   */
  void scan(AccessHistory history, long from, long to, long shift, boolean replaceable) {
    first = from;
    last = to;
    strided =
        stridedOffsets == null ? null : stridedOffsets.clip(from + shift, to + shift).shift(-shift);
    toOffset = shift;
    if (history.array.size() > 0 && !scanArray(history, replaceable)) {
      history.buildTrees();
    }
    if (history.hasTrees()) {
      scanTrees(history, replaceable);
    }
  }

  /**
   * Searches a history's array. It returns false, with nothing changed, if the search needs the
   * trees: they limit and order the conflicts, and memoize a long search.
   */
  private boolean scanArray(AccessHistory history, boolean replaceable) {
    AccessArray array = history.array;
    long removable = 0;
    int ordered = 0;
    for (long rest = array.overlapping(first, last); rest != 0; rest &= rest - 1) {
      int i = Long.numberOfTrailingZeros(rest);
      int kind = array.tree(i);
      if (!AccessHistory.writes(kind | accessTree)) {
        continue;
      }
      epochTable.countStep();
      if (!past.contains(array.slot(i), array.epoch(i))) {
        return false;
      }
      if ((replaceable
              && AccessHistory.isAtLeastAsStrong(accessTree, kind)
              && covers(array.first(i), array.last(i)))
          || epochTable.isComplete(array.slot(i), array.epoch(i))) {
        removable |= 1L << i;
      } else {
        ordered++;
      }
    }
    if (ordered >= epochTable.longSearchSteps()) {
      return false;
    }
    history.removeFromArray(removable);
    return true;
  }

  private void scanTrees(AccessHistory history, boolean replaceable) {
    boolean write = AccessHistory.writes(accessTree);
    // A write conflicts with every tree, and a read only with the two trees of writes.
    for (int each = write ? 0 : AccessHistory.WRITE;
        each < AccessHistory.TREES;
        each += write ? 1 : 2) {
      AccessRecord root = history.root(each);
      if (root != null) {
        tree = each;
        supersedes = replaceable && AccessHistory.isAtLeastAsStrong(accessTree, each);
        orderedSeen = 0;
        gaveUp = false;
        stridedScan.beginTree();
        limit.startSearch();
        long before = counter.count;
        root = scanSubtree(root);
        if (counter.count != before) {
          history.setRoot(each, root);
        }
      }
    }
  }

  private @Nullable AccessRecord scanSubtree(AccessRecord node) {
    epochTable.countStep();
    if (node.subtreeLast < first
        || limit.isReached()
        || gaveUp
        || stridedScan.missesSubtree(node)
        || (orderedSeen >= epochTable.longSearchSteps() && orderScan.happensAfterSubtree(node))) {
      return node;
    }
    long before = counter.count;
    AccessRecord left = node.left == null ? null : scanSubtree(node.left);
    AccessRecord right =
        node.right == null || node.first > last ? node.right : scanSubtree(node.right);
    if (node.overlaps(first, last) && checkRecord(node)) {
      counter.count--;
      return IntervalNode.concat(left, right);
    }
    if (counter.count != before) {
      node.link(left, right);
    }
    return node;
  }

  /** Notes a conflict with an overlapping record, or returns whether the record can be removed. */
  private boolean checkRecord(AccessRecord record) {
    if (!past.contains(record.slot, record.epoch)) {
      if (strided == null && record.strided == null) {
        addConflict(record, Math.max(first, record.first), Math.min(last, record.last));
      } else {
        checkStrided(record);
      }
      return false;
    }
    if ((supersedes && covers(record)) || epochTable.isComplete(record.slot, record.epoch)) {
      return true;
    }
    orderedSeen++;
    return false;
  }

  private boolean covers(AccessRecord record) {
    return strided == null ? covers(record.first, record.last) : strided.covers(record.bytes());
  }

  private boolean covers(long from, long to) {
    return strided == null ? first <= from && to <= last : strided.covers(ByteSet.range(from, to));
  }

  private void checkStrided(AccessRecord record) {
    ByteSet access = strided != null ? strided : ByteSet.range(first, last);
    switch (stridedScan.compare(access, record.bytes())) {
      case DISJOINT -> {}
      case OVERLAP -> {
        ByteSet shared = stridedScan.shared();
        addConflict(record, shared.first(), shared.last());
      }
      case UNKNOWN -> {
        gaveUp = stridedScan.isExhausted();
        if (undecided == null) {
          undecided = conflict(record, Math.max(first, record.first), Math.min(last, record.last));
        }
      }
    }
  }

  private void addConflict(AccessRecord record, long from, long to) {
    limit.add(
        Objects.requireNonNull(buffer),
        AccessHistory.writes(accessTree) ? "write" : "read",
        conflict(record, from, to),
        conflicts);
  }

  private Conflict conflict(AccessRecord record, long from, long to) {
    return Conflict.with(record, tree, from + toOffset, to + toOffset);
  }
}
