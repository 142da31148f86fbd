package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.CausalPast;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The records of a short {@link AccessHistory}, in flat arrays and in no order. Searching a few
 * dozen in turn misses the processor's caches less often than a tree does, and adding one allocates
 * nothing.
 *
 * <p>It holds only plain ranges, and no two with the same range, slot and tree. A set of records is
 * a {@code long} with one bit for each index, which is valid until the next removal.
 */
final class AccessArray {
  private static final int FIRST_CAPACITY = 2;
  private static final int MAX_CAPACITY = Long.SIZE;

  // A record is four longs: its first byte, its last byte, its epoch, and its slot and tree packed
  // together.
  private static final int STRIDE = 4;
  private static final int TREE_BITS = 2;

  private long[] records = new long[FIRST_CAPACITY * STRIDE];

  /**
   * Two for each record: its command, and the one that it was created for. The second decides its
   * place in a tree, so that a report does not depend on when the record moved there.
   */
  private @Nullable CommandInfo[] commands = new CommandInfo[2 * FIRST_CAPACITY];

  private @Nullable TrackedBuffer[] buffers = new TrackedBuffer[FIRST_CAPACITY];
  private int size;

  int size() {
    return size;
  }

  long first(int index) {
    return records[index * STRIDE];
  }

  long last(int index) {
    return records[index * STRIDE + 1];
  }

  long epoch(int index) {
    return records[index * STRIDE + 2];
  }

  int slot(int index) {
    return (int) (records[index * STRIDE + 3] >>> TREE_BITS);
  }

  int tree(int index) {
    return (int) records[index * STRIDE + 3] & (AccessHistory.TREES - 1);
  }

  CommandInfo command(int index) {
    return Objects.requireNonNull(commands[2 * index]);
  }

  TrackedBuffer buffer(int index) {
    return Objects.requireNonNull(buffers[index]);
  }

  /** The set of the records that share a byte with a range. */
  long overlapping(long from, long to) {
    long found = 0;
    for (int i = 0; i < size; i++) {
      found |= (Math.max(from, first(i)) <= Math.min(to, last(i)) ? 1L : 0L) << i;
    }
    return found;
  }

  /** Whether a causal past contains the command of every record. */
  boolean areAllIn(CausalPast past) {
    for (int i = 0; i < size; i++) {
      if (!past.contains(slot(i), epoch(i))) {
        return false;
      }
    }
    return true;
  }

  /** Does what {@link AccessHistory#add} does, or returns false if there is no room. */
  boolean add(
      int tree,
      long first,
      long last,
      int slot,
      long epoch,
      CommandInfo command,
      TrackedBuffer buffer) {
    long slotAndTree = (long) slot << TREE_BITS | tree;
    int index = indexOf(first, last, slotAndTree);
    int at = index * STRIDE;
    if (index == size) {
      if (size == MAX_CAPACITY) {
        return false;
      }
      if (size == buffers.length) {
        resize(2 * size);
      }
      size++;
      records[at] = first;
      records[at + 1] = last;
      records[at + 3] = slotAndTree;
      commands[2 * index + 1] = command;
    } else if (epoch < records[at + 2]) {
      return true;
    }
    records[at + 2] = epoch;
    commands[2 * index] = command;
    buffers[index] = buffer;
    return true;
  }

  private int indexOf(long first, long last, long slotAndTree) {
    long[] all = records;
    for (int i = 0, at = 0; i < size; i++, at += STRIDE) {
      // One test for the three, since the processor could predict none of them alone.
      if (((all[at] ^ first) | (all[at + 1] ^ last) | (all[at + 3] ^ slotAndTree)) == 0) {
        return i;
      }
    }
    return size;
  }

  /** Releases most of its room, if most is unused. */
  void trim() {
    if (buffers.length > FIRST_CAPACITY && size <= buffers.length / 4) {
      resize(Math.max(FIRST_CAPACITY, 2 * Integer.highestOneBit(size)));
    }
  }

  private void resize(int capacity) {
    records = Arrays.copyOf(records, capacity * STRIDE);
    commands = Arrays.copyOf(commands, 2 * capacity);
    buffers = Arrays.copyOf(buffers, capacity);
  }

  void clear() {
    Arrays.fill(commands, 0, 2 * size, null);
    Arrays.fill(buffers, 0, size, null);
    size = 0;
  }

  /** Removes a set of records. */
  void remove(long set) {
    for (long rest = set; rest != 0; rest ^= Long.highestOneBit(rest)) {
      int index = Long.SIZE - 1 - Long.numberOfLeadingZeros(rest);
      size--;
      for (int k = 0; k < STRIDE; k++) {
        records[index * STRIDE + k] = records[size * STRIDE + k];
      }
      commands[2 * index] = commands[2 * size];
      commands[2 * index + 1] = commands[2 * size + 1];
      buffers[index] = buffers[size];
      commands[2 * size] = null;
      commands[2 * size + 1] = null;
      buffers[size] = null;
    }
  }

  /** The set of the records that belong in one tree. */
  long ofTree(int tree) {
    long found = 0;
    for (int i = 0; i < size; i++) {
      found |= (tree(i) == tree ? 1L : 0L) << i;
    }
    return found;
  }

  /** A record as a node for its tree. */
  AccessRecord toNode(int index) {
    return toRecord(index, Objects.requireNonNull(commands[2 * index + 1]).line());
  }

  /** A record that will join no tree, and so needs no load from its command for a priority. */
  AccessRecord toRecord(int index) {
    return toRecord(index, 0);
  }

  private AccessRecord toRecord(int i, long line) {
    return new AccessRecord(first(i), last(i), 0, slot(i), epoch(i), command(i), buffer(i), line);
  }
}
