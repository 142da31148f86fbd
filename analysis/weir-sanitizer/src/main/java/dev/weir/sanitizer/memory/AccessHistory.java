package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.CausalPast;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The accesses to some memory that a later one could still race with.
 *
 * <p>There are four trees. Reads are apart from writes, so that a read never looks at other reads;
 * and guesses are apart from facts, so that no guess displaces or crowds out a fact.
 */
final class AccessHistory {
  static final int TREES = 4;
  static final int WRITE = 1;
  static final int ASSUMED = 2;

  /** Counts the uses in all histories. */
  static final class Tally {
    long uses;
  }

  final @Nullable AccessRecord[] trees = new AccessRecord[TREES];
  private final Tally tally;

  AccessHistory(Tally tally) {
    this.tally = tally;
  }

  static int tree(boolean write, boolean assumed) {
    return (write ? WRITE : 0) | (assumed ? ASSUMED : 0);
  }

  static boolean writes(int tree) {
    return (tree & WRITE) != 0;
  }

  /**
   * Whether whatever conflicts with a use of the second kind does, as firmly, with one of the
   * first.
   */
  static boolean outranks(int tree, int other) {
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

  /** Of two uses with one range and one slot, the later follows the earlier and takes its place. */
  void add(
      int tree,
      long first,
      long last,
      int slot,
      long epoch,
      CommandInfo command,
      TrackedBuffer buffer) {
    AccessRecord same = IntervalNode.find(trees[tree], first, last, slot);
    if (same == null) {
      trees[tree] =
          IntervalNode.insert(
              trees[tree], new AccessRecord(first, last, slot, epoch, command, buffer));
      tally.uses++;
    } else if (epoch >= same.epoch) {
      same.epoch = epoch;
      same.command = command;
      same.buffer = buffer;
      dropWitnessesAbove(tree, same);
    }
  }

  void add(int tree, long first, long last, AccessRecord like) {
    add(tree, first, last, like.slot, like.epoch, like.command, like.buffer);
  }

  /** Empties a tree, and gives its uses in the order of their ranges. */
  List<AccessRecord> drain(int tree) {
    if (trees[tree] == null) {
      return List.of();
    }
    var uses = new ArrayList<AccessRecord>();
    IntervalNode.forEach(trees[tree], uses::add);
    trees[tree] = null;
    tally.uses -= uses.size();
    return uses;
  }

  /** Forgets, in exactly this range, the uses that a frontier covers, or with none, all of them. */
  void forget(long first, long last, @Nullable CausalPast covered) {
    for (int tree = 0; tree < TREES; tree++) {
      if (trees[tree] == null) {
        continue;
      }
      var hit = new ArrayList<AccessRecord>();
      IntervalNode.forEachOverlapping(trees[tree], first, last, hit::add);
      hit.removeIf(use -> covered != null && !covered.covers(use.slot, use.epoch));
      for (AccessRecord use : hit) {
        trees[tree] = IntervalNode.remove(trees[tree], use);
        tally.uses--;
      }
      for (AccessRecord use : hit) {
        if (use.first < first) {
          add(tree, use.first, first - 1, use);
        }
        if (use.last > last) {
          add(tree, last + 1, use.last, use);
        }
      }
    }
  }

  private void dropWitnessesAbove(int tree, AccessRecord use) {
    for (AccessRecord node = trees[tree]; node != null; ) {
      node.witness = null;
      int order = node.compare(use.first, use.last, use.slot);
      node = order == 0 ? null : order > 0 ? node.left : node.right;
    }
  }
}
