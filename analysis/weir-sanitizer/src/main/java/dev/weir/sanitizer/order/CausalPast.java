package dev.weir.sanitizer.order;

import org.jspecify.annotations.Nullable;

/**
 * A set of commands together with everything that happens before them. It describes what a stream
 * has had enqueued, what an event stands for, and what one command happens after. Completed
 * commands belong to every causal past.
 *
 * <p>It is stored as a vector clock plus one timestamp. Keeping the newest timestamp outside the
 * immutable clock lets a launch and an event record allocate nothing. The causal past of a command
 * on an unordered stream may also hold a {@link LazyJoin}.
 */
public final class CausalPast {
  private final EpochTable epochTable;
  VectorClock base = VectorClock.EMPTY;
  int slot;
  long epoch;
  @Nullable LazyJoin lazyJoin;

  /** Creates one that contains only the completed commands. */
  public CausalPast(EpochTable epochTable) {
    this.epochTable = epochTable;
  }

  /** The slot of its newest timestamp. */
  public int slot() {
    return slot;
  }

  /** The epoch of its newest timestamp. */
  public long epoch() {
    return epoch;
  }

  /** Whether it contains the command with this timestamp: the happens-before test. */
  public boolean contains(int commandSlot, long commandEpoch) {
    return containsWithoutSearch(commandSlot, commandEpoch)
        || (lazyJoin != null && lazyJoin.contains(commandSlot, commandEpoch, epochTable));
  }

  /** Whether it contains every command of {@code other}, which must have no lazy join. */
  public boolean contains(CausalPast other) {
    return contains(other.slot, other.epoch)
        && (epochTable.dominates(base, other.base) || epochTable.dominates(toClock(), other.base));
  }

  /** Like {@link #contains(int, long)}, but ignores the lazy join, so it may wrongly answer no. */
  public boolean containsWithoutSearch(int commandSlot, long commandEpoch) {
    long latest = Math.max(base.get(commandSlot), commandSlot == slot ? epoch : 0);
    return commandEpoch <= latest || epochTable.isComplete(commandSlot, commandEpoch);
  }

  /** Whether the host has seen every command in it complete. */
  public boolean isComplete() {
    return epochTable.isComplete(slot, epoch) && epochTable.dominates(VectorClock.EMPTY, base);
  }

  /** The same set of commands as a single vector clock. */
  public VectorClock toClock() {
    VectorClock clock =
        lazyJoin == null ? base : epochTable.clocks.join(base, lazyJoin.toClock(epochTable));
    return epochTable.clocks.with(clock, slot, epoch);
  }

  /** Adds every command of {@code other}. */
  public void join(CausalPast other) {
    base =
        other.joinClockAndTimestampInto(
            other.lazyJoin == null ? base : other.lazyJoin.joinInto(base, epochTable));
  }

  /** Joins its clock and its newest timestamp into {@code clock}, leaving out its lazy join. */
  VectorClock joinClockAndTimestampInto(VectorClock clock) {
    return epoch == 0
        ? epochTable.clocks.join(clock, base)
        : epochTable.clocks.join(clock, base, slot, epoch);
  }

  void set(CausalPast other) {
    base = other.base;
    slot = other.slot;
    epoch = other.epoch;
    lazyJoin = other.lazyJoin;
  }

  CausalPast copy() {
    var copy = new CausalPast(epochTable);
    copy.set(this);
    return copy;
  }

  /** Adds a new command, which happens after everything here and is the next in its slot. */
  void advance(int commandSlot) {
    if (commandSlot != slot) {
      base = toClock();
      slot = commandSlot;
    }
    epoch = epochTable.advance(commandSlot);
  }
}
