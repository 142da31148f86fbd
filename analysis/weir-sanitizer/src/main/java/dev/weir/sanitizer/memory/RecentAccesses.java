package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.CausalPast;
import dev.weir.sanitizer.order.EpochTable;
import java.util.Arrays;
import java.util.List;

/**
 * A live buffer's latest accesses, in flat arrays, as a cache in front of its {@link
 * AccessHistory}. For most buffers only the last write and a read or two ever matter, and then no
 * tree is touched. It holds only plain ranges, and serves only those.
 */
final class RecentAccesses {
  private static final int FIRST_CAPACITY = 2;
  private static final int MAX_CAPACITY = 16;

  // A record is four longs: its first byte, its last byte, its epoch, and its slot and tree packed
  // together.
  private static final int STRIDE = 4;
  private static final int TREE_BITS = 2;

  private long[] records = new long[FIRST_CAPACITY * STRIDE];
  private CommandInfo[] commands = new CommandInfo[FIRST_CAPACITY];
  private int size;

  /**
   * Collects an access's conflicts, and removes the records that it supersedes. Here a read
   * supersedes too: an earlier read that happens before it and whose range it contains.
   */
  void scan(
      long first,
      long last,
      int accessTree,
      CausalPast after,
      TrackedBuffer buffer,
      List<Conflict> conflicts) {
    long[] all = records;
    int kept = 0;
    for (int i = 0; i < size; i++) {
      int at = i * STRIDE;
      long recordFirst = all[at];
      long recordLast = all[at + 1];
      int tree = (int) all[at + 3] & (AccessHistory.TREES - 1);
      if (Math.max(first, recordFirst) <= Math.min(last, recordLast)) {
        int slot = slotAt(at);
        boolean conflicting = AccessHistory.writes(tree | accessTree);
        if (!after.containsWithoutSearch(slot, all[at + 2])
            && !(conflicting && after.contains(slot, all[at + 2]))) {
          if (conflicting) {
            conflicts.add(
                Conflict.with(
                    commands[i],
                    null,
                    slot,
                    all[at + 2],
                    buffer,
                    tree,
                    Math.max(first, recordFirst),
                    Math.min(last, recordLast)));
          }
        } else if (AccessHistory.isAtLeastAsStrong(accessTree, tree)
            && first <= recordFirst
            && recordLast <= last) {
          continue;
        }
      }
      if (kept != i) {
        System.arraycopy(all, at, all, kept * STRIDE, STRIDE);
        commands[kept] = commands[i];
      }
      kept++;
    }
    size = kept;
  }

  /** Adds a record, or returns false if there is no room until the next {@link #flush}. */
  boolean add(long first, long last, int tree, CausalPast after, CommandInfo command) {
    if (size == commands.length) {
      if (size == MAX_CAPACITY) {
        return false;
      }
      records = Arrays.copyOf(records, 2 * size * STRIDE);
      commands = Arrays.copyOf(commands, 2 * size);
    }
    int at = size * STRIDE;
    records[at] = first;
    records[at + 1] = last;
    records[at + 2] = after.epoch();
    records[at + 3] = (long) after.slot() << TREE_BITS | tree;
    commands[size++] = command;
    return true;
  }

  /** Whether a causal past contains the command of every record. */
  boolean areAllIn(CausalPast past) {
    for (int at = 0; at < size * STRIDE; at += STRIDE) {
      if (!past.contains(slotAt(at), records[at + 2])) {
        return false;
      }
    }
    return true;
  }

  /** Copies the records that are pending and not empty into a history, moved by {@code shift}. */
  void copyPending(AccessHistory history, long shift, TrackedBuffer buffer, EpochTable epochTable) {
    for (int i = 0; i < size; i++) {
      int at = i * STRIDE;
      if (records[at] <= records[at + 1] && !epochTable.isComplete(slotAt(at), records[at + 2])) {
        copy(i, history, shift, buffer);
      }
    }
  }

  /** Moves every record into the history. */
  void flush(AccessHistory history, TrackedBuffer buffer) {
    for (int i = 0; i < size; i++) {
      copy(i, history, 0, buffer);
    }
    size = 0;
  }

  private void copy(int index, AccessHistory history, long shift, TrackedBuffer buffer) {
    int at = index * STRIDE;
    history.add(
        (int) records[at + 3] & (AccessHistory.TREES - 1),
        records[at] + shift,
        records[at + 1] + shift,
        null,
        slotAt(at),
        records[at + 2],
        commands[index],
        buffer);
  }

  private int slotAt(int at) {
    return (int) (records[at + 3] >>> TREE_BITS);
  }
}
