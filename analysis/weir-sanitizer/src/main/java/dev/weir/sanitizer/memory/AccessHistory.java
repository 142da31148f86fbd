package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.EpochTable;
import dev.weir.trace.stride.ByteSet;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The past accesses to some memory that a later access could still race with.
 *
 * <p>They are kept in four interval trees, indexed by the bits {@link #WRITE} and {@link #ASSUMED}.
 * Reads are separate from writes, so that a read never searches other reads. Assumed accesses are
 * separate from known ones, so that a producer's guess never replaces or hides a known access.
 *
 * <p>Most histories are short, so their records start in an {@link AccessArray}. They move to their
 * trees when it is full, when one has gaps, or when a search needs a tree. A tree that has records
 * has all those of its kind.
 */
final class AccessHistory {
  static final int TREES = 4;
  static final int WRITE = 1;
  static final int ASSUMED = 2;

  /** Counts the access records in all the histories of one trace. */
  static final class RecordCounter {
    long count;
  }

  /** Selects records by their command's timestamp and their buffer. */
  @FunctionalInterface
  interface RecordFilter {
    boolean test(int slot, long epoch, TrackedBuffer buffer);
  }

  private static final Comparator<AccessRecord> TREE_ORDER =
      (one, other) -> one.compare(other.first, other.last, other.tiebreak());

  final AccessArray array = new AccessArray();

  /** The roots, or null until the first tree is needed. */
  private @Nullable AccessRecord @Nullable [] trees;

  private final RecordCounter counter;

  AccessHistory(RecordCounter counter) {
    this.counter = counter;
  }

  static int tree(boolean write, boolean assumed) {
    return (write ? WRITE : 0) | (assumed ? ASSUMED : 0);
  }

  static boolean writes(int tree) {
    return (tree & WRITE) != 0;
  }

  /**
   * Whether an access of the first kind can replace one of the second: whatever conflicts with the
   * second also conflicts with the first, at no lower severity. A write can replace a read, and a
   * known access an assumed one, but not the other way round.
   */
  static boolean isAtLeastAsStrong(int tree, int other) {
    return ((other ^ ASSUMED) & ~(tree ^ ASSUMED)) == 0;
  }

  static boolean isAssumed(int tree) {
    return (tree & ASSUMED) != 0;
  }

  boolean isEmpty() {
    return array.size() == 0 && !hasTrees();
  }

  /** Whether any record is outside the array. */
  boolean hasTrees() {
    for (int tree = 0; tree < TREES; tree++) {
      if (root(tree) != null) {
        return true;
      }
    }
    return false;
  }

  @Nullable AccessRecord root(int tree) {
    return trees == null ? null : trees[tree];
  }

  void setRoot(int tree, @Nullable AccessRecord root) {
    if (trees == null) {
      trees = new AccessRecord[TREES];
    }
    trees[tree] = root;
  }

  /** Moves every record from the array to its tree. */
  void buildTrees() {
    for (int tree = 0; tree < TREES && array.size() > 0; tree++) {
      buildTree(tree);
    }
  }

  private void buildTree(int tree) {
    long set = array.ofTree(tree);
    for (long rest = set; rest != 0; rest &= rest - 1) {
      setRoot(
          tree, IntervalNode.insert(root(tree), array.toNode(Long.numberOfTrailingZeros(rest))));
    }
    array.remove(set);
  }

  /** Removes a set of the array's records. */
  void removeFromArray(long set) {
    array.remove(set);
    counter.count -= Long.bitCount(set);
  }

  /**
   * Records an access. Of two with the same bytes and slot, the later happens after the earlier,
   * and replaces it.
   *
   * @param strided its bytes if it has gaps, which span the range
   */
  void add(
      int tree,
      long first,
      long last,
      @Nullable ByteSet strided,
      int slot,
      long epoch,
      CommandInfo command,
      TrackedBuffer buffer) {
    if (root(tree) == null) {
      int before = array.size();
      if (strided == null && array.add(tree, first, last, slot, epoch, command, buffer)) {
        counter.count += array.size() - before;
        return;
      }
      buildTree(tree);
    }
    addToTree(tree, first, last, strided, slot, epoch, command, buffer);
  }

  private void addToTree(
      int tree,
      long first,
      long last,
      @Nullable ByteSet strided,
      int slot,
      long epoch,
      CommandInfo command,
      TrackedBuffer buffer) {
    // Variants of strided records are odd, and the next one is tried if two shapes have one hash.
    int variant = strided == null ? 0 : strided.shapeHash() << 1 | 1;
    AccessRecord same = find(tree, first, last, variant, slot);
    while (strided != null && same != null && !strided.hasSameShape(same.bytes())) {
      variant += 2;
      same = find(tree, first, last, variant, slot);
    }
    if (same == null) {
      var record = new AccessRecord(first, last, variant, slot, epoch, command, buffer);
      record.strided = strided;
      setRoot(tree, IntervalNode.insert(root(tree), record));
      counter.count++;
    } else if (epoch >= same.epoch) {
      same.strided = strided;
      same.epoch = epoch;
      same.command = command;
      same.buffer = buffer;
      clearUpperBoundsAbove(tree, same);
    }
  }

  /** Records the access of a record from another tree, moved by {@code shift}. */
  void add(int tree, AccessRecord original, long shift) {
    ByteSet strided = original.strided == null ? null : original.strided.shift(shift);
    add(tree, original.first + shift, original.last + shift, strided, original);
  }

  private void addPart(int tree, AccessRecord original, long first, long last) {
    ByteSet strided = original.strided == null ? null : original.strided.clip(first, last);
    add(tree, first, last, strided, original);
  }

  private void add(int tree, long first, long last, @Nullable ByteSet strided, AccessRecord like) {
    add(tree, first, last, strided, like.slot, like.epoch, like.command, like.buffer);
  }

  private @Nullable AccessRecord find(int tree, long first, long last, int variant, int slot) {
    return IntervalNode.find(root(tree), first, last, AccessRecord.tiebreak(variant, slot));
  }

  /** Empties a tree, and returns its records in the order of their ranges. */
  List<AccessRecord> drain(int tree) {
    long set = array.ofTree(tree);
    if (set == 0 && root(tree) == null) {
      return List.of();
    }
    var records = new ArrayList<AccessRecord>(Long.bitCount(set));
    if (set != 0) {
      for (long rest = set; rest != 0; rest &= rest - 1) {
        records.add(array.toRecord(Long.numberOfTrailingZeros(rest)));
      }
      array.remove(set);
      records.sort(TREE_ORDER);
    } else {
      IntervalNode.forEach(root(tree), records::add);
      setRoot(tree, null);
    }
    counter.count -= records.size();
    return records;
  }

  /**
   * Empties it. The records that are pending and not empty go to {@code destination}, if there is
   * one, moved by {@code shift}.
   */
  void movePending(@Nullable AccessHistory destination, long shift, EpochTable epochTable) {
    for (int i = 0; destination != null && i < array.size(); i++) {
      if (array.first(i) <= array.last(i)
          && !epochTable.isComplete(array.slot(i), array.epoch(i))) {
        destination.add(
            array.tree(i),
            array.first(i) + shift,
            array.last(i) + shift,
            null,
            array.slot(i),
            array.epoch(i),
            array.command(i),
            array.buffer(i));
      }
    }
    counter.count -= array.size();
    array.clear();
    for (int tree = 0; tree < TREES && hasTrees(); tree++) {
      for (AccessRecord record : drain(tree)) {
        if (destination != null
            && record.first <= record.last
            && !epochTable.isComplete(record.slot, record.epoch)) {
          destination.add(tree, record, shift);
        }
      }
    }
  }

  /** Forgets some accesses to a range, and keeps the parts of them that lie outside it. */
  void forget(long first, long last, RecordFilter which) {
    long inside = 0;
    for (long rest = array.overlapping(first, last); rest != 0; rest &= rest - 1) {
      int i = Long.numberOfTrailingZeros(rest);
      if (which.test(array.slot(i), array.epoch(i), array.buffer(i))) {
        if (array.first(i) < first || array.last(i) > last) {
          buildTrees();
          forgetInTrees(first, last, which);
          return;
        }
        inside |= 1L << i;
      }
    }
    removeFromArray(inside);
    forgetInTrees(first, last, which);
  }

  private void forgetInTrees(long first, long last, RecordFilter which) {
    for (int tree = 0; tree < TREES; tree++) {
      if (root(tree) == null) {
        continue;
      }
      var overlapping = new ArrayList<AccessRecord>();
      IntervalNode.forEachOverlapping(root(tree), first, last, overlapping::add);
      overlapping.removeIf(record -> !which.test(record.slot, record.epoch, record.buffer));
      for (AccessRecord record : overlapping) {
        setRoot(tree, IntervalNode.remove(root(tree), record));
        counter.count--;
      }
      for (AccessRecord record : overlapping) {
        if (record.first < first) {
          addPart(tree, record, record.first, first - 1);
        }
        if (record.last > last) {
          addPart(tree, record, last + 1, record.last);
        }
      }
    }
  }

  private void clearUpperBoundsAbove(int tree, AccessRecord record) {
    for (AccessRecord node = root(tree); node != null; ) {
      node.upperBound = null;
      int order = node.compare(record.first, record.last, record.tiebreak());
      node = order == 0 ? null : order > 0 ? node.left : node.right;
    }
  }
}
