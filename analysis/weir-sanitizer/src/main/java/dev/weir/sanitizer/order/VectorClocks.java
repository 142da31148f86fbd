package dev.weir.sanitizer.order;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The operations on {@link VectorClock}s: join (the entrywise maximum) and meet (the minimum). Each
 * returns one of its operands, or shares their nodes, where it can.
 *
 * <p>Joins of branches are memoized, so joining two large clocks again after a small change to
 * either costs only that change.
 */
final class VectorClocks {
  private static final int MEMO_BITS = 13;

  private record JoinMemo(long a, long b, VectorClock result) {}

  private final @Nullable JoinMemo[] memo = new JoinMemo[1 << MEMO_BITS];
  private long created;
  private long branchesCombined;

  /** A clock that also contains the command with this timestamp. */
  VectorClock with(VectorClock clock, int slot, long epoch) {
    if (clock.get(slot) >= epoch) {
      return clock;
    }
    int level =
        Math.max(clock.shift, (31 - Integer.numberOfLeadingZeros(slot | 1)) & -VectorClock.BITS);
    if (level == 0) {
      long[] epochs = Arrays.copyOf(clock.epochs, Math.max(clock.epochs.length, slot + 1));
      epochs[slot] = epoch;
      return new VectorClock(++created, epochs);
    }
    int index = slot >>> level;
    VectorClock[] children = new VectorClock[Math.max(clock.width(level), index + 1)];
    for (int i = 0; i < children.length; i++) {
      children[i] = clock.child(i, level);
    }
    children[index] = with(children[index], slot & ((1 << level) - 1), epoch);
    return new VectorClock(++created, level, children);
  }

  /**
   * Joins two clocks and a timestamp. Every wait does this, so equal-sized leaves take one pass.
   */
  VectorClock join(VectorClock a, VectorClock b, int slot, long epoch) {
    if (slot >= a.epochs.length || a.epochs.length != b.epochs.length) {
      return with(join(a, b), slot, epoch);
    }
    long[] these = a.epochs;
    long[] those = b.epochs;
    long[] epochs = new long[these.length];
    for (int i = 0; i < epochs.length; i++) {
      epochs[i] = max(these[i], those[i]);
    }
    epochs[slot] = max(epochs[slot], epoch);
    return new VectorClock(++created, epochs);
  }

  /**
   * A maximum with no branch, which the processor would mispredict. Epochs are not negative, so
   * nothing overflows.
   */
  private static long max(long a, long b) {
    long lead = a - b;
    return a - (lead & (lead >> 63));
  }

  /** The commands that are in either clock. Completed ones may be left out. */
  VectorClock join(VectorClock a, VectorClock b) {
    if (a == b || b.complete) {
      return a;
    }
    if (a.complete) {
      return b;
    }
    if ((a.shift | b.shift) == 0) {
      return combineLeaves(a, b, true);
    }
    int index =
        (int) (((a.id * 0x9E37_79B9_7F4A_7C15L + b.id) * 0x9E37_79B9_7F4A_7C15L) >>> -MEMO_BITS);
    JoinMemo known = memo[index];
    if (known == null || known.a != a.id || known.b != b.id) {
      known = new JoinMemo(a.id, b.id, combineBranches(a, b, true));
      memo[index] = known;
    }
    return known.result;
  }

  /** The commands that are in both clocks. Completed ones may be left out. */
  VectorClock meet(VectorClock a, VectorClock b) {
    if (a == b) {
      return a;
    }
    if (a.complete || b.complete) {
      return VectorClock.EMPTY;
    }
    return (a.shift | b.shift) == 0 ? combineLeaves(a, b, false) : combineBranches(a, b, false);
  }

  /** Releases the clocks that the memo keeps alive. */
  void clearMemo() {
    Arrays.fill(memo, null);
  }

  /** How many pairs of branches have been joined or met. */
  long branchesCombined() {
    return branchesCombined;
  }

  private VectorClock combineLeaves(VectorClock a, VectorClock b, boolean join) {
    int length = Math.max(a.epochs.length, b.epochs.length);
    boolean aAhead = false;
    boolean bAhead = false;
    for (int i = 0; i < length; i++) {
      aAhead |= a.epoch(i) > b.epoch(i);
      bAhead |= b.epoch(i) > a.epoch(i);
    }
    if (!(join ? bAhead : aAhead)) {
      return a;
    }
    if (!(join ? aAhead : bAhead)) {
      return b;
    }
    long[] epochs = new long[length];
    for (int i = 0; i < length; i++) {
      epochs[i] = join ? Math.max(a.epoch(i), b.epoch(i)) : Math.min(a.epoch(i), b.epoch(i));
    }
    return new VectorClock(++created, epochs);
  }

  private VectorClock combineBranches(VectorClock a, VectorClock b, boolean join) {
    branchesCombined++;
    int level = Math.max(a.shift, b.shift);
    VectorClock[] children = new VectorClock[Math.max(a.width(level), b.width(level))];
    boolean isA = true;
    boolean isB = true;
    for (int i = 0; i < children.length; i++) {
      VectorClock fromA = a.child(i, level);
      VectorClock fromB = b.child(i, level);
      children[i] = join ? join(fromA, fromB) : meet(fromA, fromB);
      isA &= children[i] == fromA;
      isB &= children[i] == fromB;
    }
    if (isA || isB) {
      return isA ? a : b;
    }
    return new VectorClock(++created, level, children);
  }
}
