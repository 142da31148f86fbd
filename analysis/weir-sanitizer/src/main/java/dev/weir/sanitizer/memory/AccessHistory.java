package dev.weir.sanitizer.memory;

import dev.weir.trace.stride.ByteSet;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The past accesses to some memory that a later access could still race with.
 *
 * <p>They are kept in four interval trees, indexed by the bits {@link #WRITE} and {@link #ASSUMED}.
 * Reads are separate from writes, so that a read never searches other reads. Assumed accesses are
 * separate from known ones, so that a producer's guess never replaces or hides a known access.
 */
final class AccessHistory {
  static final int TREES = 4;
  static final int WRITE = 1;
  static final int ASSUMED = 2;

  /** Counts the access records in all the histories of one trace. */
  static final class RecordCounter {
    long count;
  }

  final @Nullable AccessRecord[] trees = new AccessRecord[TREES];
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
    for (AccessRecord root : trees) {
      if (root != null) {
        return false;
      }
    }
    return true;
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
      trees[tree] = IntervalNode.insert(trees[tree], record);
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
    return IntervalNode.find(trees[tree], first, last, AccessRecord.tiebreak(variant, slot));
  }

  /** Empties a tree, and returns its records in the order of their ranges. */
  List<AccessRecord> drain(int tree) {
    if (trees[tree] == null) {
      return List.of();
    }
    var records = new ArrayList<AccessRecord>();
    IntervalNode.forEach(trees[tree], records::add);
    trees[tree] = null;
    counter.count -= records.size();
    return records;
  }

  /** Forgets some accesses to a range, and keeps the parts of them that lie outside it. */
  void forget(long first, long last, Predicate<AccessRecord> which) {
    for (int tree = 0; tree < TREES; tree++) {
      if (trees[tree] == null) {
        continue;
      }
      var overlapping = new ArrayList<AccessRecord>();
      IntervalNode.forEachOverlapping(trees[tree], first, last, overlapping::add);
      overlapping.removeIf(which.negate());
      for (AccessRecord record : overlapping) {
        trees[tree] = IntervalNode.remove(trees[tree], record);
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
    for (AccessRecord node = trees[tree]; node != null; ) {
      node.upperBound = null;
      int order = node.compare(record.first, record.last, record.tiebreak());
      node = order == 0 ? null : order > 0 ? node.left : node.right;
    }
  }
}
