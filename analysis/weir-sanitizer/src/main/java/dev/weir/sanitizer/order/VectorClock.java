package dev.weir.sanitizer.order;

/**
 * An immutable vector clock: for each slot, the latest epoch that it covers.
 *
 * <p>It is a 16-way trie whose versions share structure, so that 100,000 clocks over 100,000 slots
 * cost their differences and not their product. A leaf holds epochs. Child {@code i} of a branch is
 * a clock over the slots from {@code i << shift}, and may be shallower than its place allows. A
 * program with up to 16 streams only ever makes leaves.
 */
public final class VectorClock {
  static final int BITS = 4;
  static final int WIDTH = 1 << BITS;

  private static final long[] NO_EPOCHS = {};
  private static final VectorClock[] NO_CHILDREN = {};

  static final VectorClock EMPTY = new VectorClock(0, NO_EPOCHS);

  /** Unique within a timeline; lets a memo name a clock without keeping it alive. */
  final long id;

  /** Zero for a leaf. */
  final int shift;

  final long[] epochs;
  final VectorClock[] children;

  /** A memo: the host has seen all of this complete. */
  boolean complete;

  /** A memo: the id of a clock that covers this one. */
  long coveredBy;

  VectorClock(long id, long[] epochs) {
    this.id = id;
    this.shift = 0;
    this.epochs = epochs;
    this.children = NO_CHILDREN;
    this.complete = epochs.length == 0;
    this.coveredBy = id;
  }

  VectorClock(long id, int shift, VectorClock[] children) {
    this.id = id;
    this.shift = shift;
    this.epochs = NO_EPOCHS;
    this.children = children;
    this.coveredBy = id;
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

  /** Its child, were it a branch at a level no lower than its own. */
  VectorClock child(int index, int level) {
    if (shift < level) {
      return index == 0 ? this : EMPTY;
    }
    return index < children.length ? children[index] : EMPTY;
  }

  /** How many children it would have as a branch at that level. */
  int width(int level) {
    return shift < level ? 1 : children.length;
  }
}
