package dev.weir.sanitizer.order;

/**
 * An immutable vector clock: for each slot, the epoch of the latest command that it contains.
 *
 * <p>It is a persistent 16-way trie whose versions share structure, so 100,000 clocks over 100,000
 * slots take memory only for their differences. A leaf holds epochs. Child {@code i} of a branch is
 * a clock over the slots from {@code i << shift}, and may be shallower than its level allows. A
 * program with up to 16 streams only ever creates leaves.
 */
public final class VectorClock {
  static final int BITS = 4;
  static final int WIDTH = 1 << BITS;

  private static final long[] NO_EPOCHS = {};
  private static final VectorClock[] NO_CHILDREN = {};

  static final VectorClock EMPTY = new VectorClock(0, NO_EPOCHS);

  /** Unique within a trace. It lets a memo refer to a clock without keeping the clock alive. */
  final long id;

  /** How many bits of a slot number its children resolve; zero for a leaf. */
  final int shift;

  final long[] epochs;
  final VectorClock[] children;

  /** Memoized: the host has seen every command in this clock complete. */
  boolean complete;

  /** Memoized: the id of a clock that dominates this one. */
  long dominatedBy;

  VectorClock(long id, long[] epochs) {
    this.id = id;
    this.shift = 0;
    this.epochs = epochs;
    this.children = NO_CHILDREN;
    this.complete = epochs.length == 0;
    this.dominatedBy = id;
  }

  VectorClock(long id, int shift, VectorClock[] children) {
    this.id = id;
    this.shift = shift;
    this.epochs = NO_EPOCHS;
    this.children = children;
    this.dominatedBy = id;
  }

  long get(int slot) {
    VectorClock node = this;
    int rest = slot;
    while (node.shift > 0) {
      int index = rest >>> node.shift;
      if (index >= node.children.length) {
        return 0;
      }
      rest &= (1 << node.shift) - 1;
      node = node.children[index];
    }
    return node.epoch(rest);
  }

  long epoch(int index) {
    return index < epochs.length ? epochs[index] : 0;
  }

  /**
   * A child of this clock, viewed as a branch at {@code level}, which is at least its own shift.
   */
  VectorClock child(int index, int level) {
    if (shift < level) {
      return index == 0 ? this : EMPTY;
    }
    return index < children.length ? children[index] : EMPTY;
  }

  /** How many children this clock has, viewed as a branch at {@code level}. */
  int width(int level) {
    return shift < level ? 1 : children.length;
  }
}
