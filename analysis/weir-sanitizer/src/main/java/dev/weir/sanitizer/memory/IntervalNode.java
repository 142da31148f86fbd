package dev.weir.sanitizer.memory;

import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A range of bytes that is also a node of an interval tree. The tree is a treap, ordered by {@link
 * #compare}, in which each node stores the last byte of any range in its subtree. A tree is
 * represented by its root, or by null.
 *
 * <p>Ranges include their {@code last} byte, so that one can end at the highest address. An empty
 * range has {@code last == first - 1} and overlaps nothing.
 */
abstract class IntervalNode<N extends IntervalNode<N>> {
  final long first;
  final long last;
  final int priority;
  long subtreeLast;
  @Nullable N left;
  @Nullable N right;

  /** Priorities come from a serial number, so that the same trace always gives the same report. */
  IntervalNode(long first, long last, long serial) {
    this.first = first;
    this.last = last;
    subtreeLast = last;
    long mixed = serial * 0x9E37_79B9_7F4A_7C15L;
    priority = (int) (((mixed ^ (mixed >>> 32)) * 0xD6E8_FEB8_6659_FD93L) >>> 32);
  }

  /** Orders nodes that have the same range. */
  abstract long tiebreak();

  final int compare(long otherFirst, long otherLast, long otherRank) {
    if (first != otherFirst) {
      return Long.compare(first, otherFirst);
    }
    return last != otherLast ? Long.compare(last, otherLast) : Long.compare(tiebreak(), otherRank);
  }

  final boolean overlaps(long from, long to) {
    return Math.max(first, from) <= Math.min(last, to);
  }

  /** Sets its children. Must also be called when their subtrees have changed. */
  void link(@Nullable N newLeft, @Nullable N newRight) {
    left = newLeft;
    right = newRight;
    long furthest = newLeft == null ? last : Math.max(last, newLeft.subtreeLast);
    subtreeLast = newRight == null ? furthest : Math.max(furthest, newRight.subtreeLast);
  }

  /** Adds a childless node that equals none in the tree. */
  static <N extends IntervalNode<N>> N insert(@Nullable N tree, N node) {
    if (tree == null) {
      return node;
    }
    if (tree.compare(node.first, node.last, node.tiebreak()) > 0) {
      N child = insert(tree.left, node);
      if (child.priority > tree.priority) {
        tree.link(child.right, tree.right);
        child.link(child.left, tree);
        return child;
      }
      tree.link(child, tree.right);
    } else {
      N child = insert(tree.right, node);
      if (child.priority > tree.priority) {
        tree.link(tree.left, child.left);
        child.link(tree, child.right);
        return child;
      }
      tree.link(tree.left, child);
    }
    return tree;
  }

  static <N extends IntervalNode<N>> @Nullable N find(
      @Nullable N tree, long first, long last, long tiebreak) {
    N node = tree;
    while (node != null) {
      int order = node.compare(first, last, tiebreak);
      if (order == 0) {
        break;
      }
      node = order > 0 ? node.left : node.right;
    }
    return node;
  }

  static <N extends IntervalNode<N>> @Nullable N remove(@Nullable N tree, N node) {
    if (tree == null) {
      return null;
    }
    int order = tree.compare(node.first, node.last, node.tiebreak());
    if (order == 0) {
      return concat(tree.left, tree.right);
    }
    tree.link(
        order > 0 ? remove(tree.left, node) : tree.left,
        order < 0 ? remove(tree.right, node) : tree.right);
    return tree;
  }

  /** Joins two trees, of which the first is wholly before the second. */
  static <N extends IntervalNode<N>> @Nullable N concat(@Nullable N before, @Nullable N after) {
    if (before == null || after == null) {
      return before == null ? after : before;
    }
    if (before.priority > after.priority) {
      before.link(before.left, concat(before.right, after));
      return before;
    }
    after.link(concat(before, after.left), after.right);
    return after;
  }

  static <N extends IntervalNode<N>> void forEach(@Nullable N tree, Consumer<? super N> action) {
    if (tree != null) {
      forEach(tree.left, action);
      action.accept(tree);
      forEach(tree.right, action);
    }
  }

  static <N extends IntervalNode<N>> void forEachOverlapping(
      @Nullable N tree, long from, long to, Consumer<? super N> action) {
    if (tree == null || tree.subtreeLast < from) {
      return;
    }
    forEachOverlapping(tree.left, from, to, action);
    if (tree.overlaps(from, to)) {
      action.accept(tree);
    }
    if (tree.first <= to) {
      forEachOverlapping(tree.right, from, to, action);
    }
  }
}
