package dev.weir.sanitizer.memory;

import dev.weir.sanitizer.order.CausalPast;
import java.util.Arrays;
import java.util.List;

/**
 * A living buffer's latest accesses, in flat arrays, in front of its {@link AccessHistory}. Most
 * buffers only ever have a last write and a read or two that matter, and then no tree is touched.
 */
final class RecentAccesses {
  private static final int FIRST_CAPACITY = 2;
  private static final int MAX_CAPACITY = 16;

  // A use is four longs: its first and last byte, its epoch, and its slot and tree together.
  private static final int STRIDE = 4;
  private static final int TREE_BITS = 2;

  private long[] uses = new long[FIRST_CAPACITY * STRIDE];
  private CommandInfo[] commands = new CommandInfo[FIRST_CAPACITY];
  private int size;

  /**
   * Collects an access's conflicts, and drops the uses that it supersedes. Here a read supersedes
   * too: an earlier read that it follows and contains.
   */
  void sweep(
      long first,
      long last,
      int access,
      CausalPast after,
      TrackedBuffer buffer,
      List<Conflict> conflicts) {
    long[] all = uses;
    int kept = 0;
    for (int i = 0; i < size; i++) {
      int at = i * STRIDE;
      long useFirst = all[at];
      long useLast = all[at + 1];
      int tree = (int) all[at + 3] & (AccessHistory.TREES - 1);
      if (Math.max(first, useFirst) <= Math.min(last, useLast)) {
        int slot = (int) (all[at + 3] >>> TREE_BITS);
        boolean conflicting = AccessHistory.writes(tree | access);
        if (!after.plainlyCovers(slot, all[at + 2])
            && !(conflicting && after.covers(slot, all[at + 2]))) {
          if (conflicting) {
            conflicts.add(
                Conflict.with(
                    commands[i], buffer, tree, Math.max(first, useFirst), Math.min(last, useLast)));
          }
        } else if (AccessHistory.outranks(access, tree) && first <= useFirst && useLast <= last) {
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

  /** Adds a use, or returns false if there is no room until it is flushed. */
  boolean add(long first, long last, int tree, CausalPast after, CommandInfo command) {
    if (size == commands.length) {
      if (size == MAX_CAPACITY) {
        return false;
      }
      uses = Arrays.copyOf(uses, 2 * size * STRIDE);
      commands = Arrays.copyOf(commands, 2 * size);
    }
    int at = size * STRIDE;
    uses[at] = first;
    uses[at + 1] = last;
    uses[at + 2] = after.epoch();
    uses[at + 3] = (long) after.slot() << TREE_BITS | tree;
    commands[size++] = command;
    return true;
  }

  /** Moves every use into the history. */
  void flush(AccessHistory history, TrackedBuffer buffer) {
    for (int i = 0; i < size; i++) {
      int at = i * STRIDE;
      history.add(
          (int) uses[at + 3] & (AccessHistory.TREES - 1),
          uses[at],
          uses[at + 1],
          (int) (uses[at + 3] >>> TREE_BITS),
          uses[at + 2],
          commands[i],
          buffer);
    }
    size = 0;
  }
}
