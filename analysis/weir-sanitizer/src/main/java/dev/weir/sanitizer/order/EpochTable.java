package dev.weir.sanitizer.order;

import java.util.Arrays;

/**
 * Assigns timestamps to commands, and records which commands the host has seen complete.
 *
 * <p>A command's <em>timestamp</em> is a slot and an epoch, as in ThreadSanitizer. A slot is an
 * index into the vector clocks, and plays the part of a thread: each of its commands happens after
 * the one before. Epochs are unique, and increase over the whole trace. So a vector clock, with one
 * epoch for each slot, can describe any {@link CausalPast}.
 *
 * <p>A slot is reused only once all its timestamps count as complete, so the entries that old
 * clocks still have for it are harmless.
 */
public final class EpochTable {
  /** Which commands may be appended to a slot. */
  enum SlotState {
    FREE,
    /** Only those of the in-order stream that holds it. */
    HELD,
    /** Any command that happens after the slot's last one. */
    OPEN
  }

  final VectorClocks clocks = new VectorClocks();

  private final int longSearchSteps;
  private long[] completedEpochs = new long[VectorClock.WIDTH];
  private long[] lastEpochs = new long[VectorClock.WIDTH];
  private SlotState[] states = new SlotState[VectorClock.WIDTH];
  private int slotCount;
  private int slotsInUse;
  private int firstMaybeFree;
  private long latestEpoch;
  private long traversals;
  private long steps;

  /** Creates an empty table, with the given {@link #longSearchSteps}. */
  public EpochTable(int longSearchSteps) {
    this.longSearchSteps = longSearchSteps;
  }

  /** After how many steps a search over commands starts to memoize what it learns. */
  public int longSearchSteps() {
    return longSearchSteps;
  }

  /** Counts one visit to a node of a clock, a wait graph or an access history. */
  public void countStep() {
    steps++;
  }

  /** Counts the steps of a comparison of strided accesses. */
  public void countSteps(long count) {
    steps += count;
  }

  /** How many nodes have been visited. Tests use it to show that no work is quadratic. */
  public long steps() {
    return steps + clocks.branchesCombined();
  }

  /** Whether the host has seen this command complete. */
  public boolean isComplete(int slot, long commandEpoch) {
    return commandEpoch <= completedEpochs[slot];
  }

  /** How many slots are allocated. */
  int slotsInUse() {
    return slotsInUse;
  }

  /** Whether every command in {@code b} is in {@code a} or is complete. */
  public boolean dominates(VectorClock a, VectorClock b) {
    return dominates(a, b, 0);
  }

  private boolean dominates(VectorClock a, VectorClock b, int firstSlot) {
    if (a == b || b.complete || b.dominatedBy == a.id) {
      return true;
    }
    countStep();
    int level = Math.max(a.shift, b.shift);
    if (level == 0) {
      for (int i = 0; i < b.epochs.length; i++) {
        if (b.epochs[i] > a.epoch(i) && b.epochs[i] > completedEpochs[firstSlot + i]) {
          return false;
        }
      }
    } else {
      for (int i = 0; i < b.width(level); i++) {
        if (!dominates(a.child(i, level), b.child(i, level), firstSlot + (i << level))) {
          return false;
        }
      }
    }
    b.dominatedBy = a.id;
    return true;
  }

  /** The commands that are in both clocks. */
  public VectorClock meet(VectorClock a, VectorClock b) {
    return clocks.meet(a, b);
  }

  /** Records that the host has seen every command of a causal past complete. */
  void markComplete(CausalPast past) {
    markComplete(past.lazyJoin == null ? past.base : past.lazyJoin.joinInto(past.base, this), 0);
    completedEpochs[past.slot] = Math.max(completedEpochs[past.slot], past.epoch);
  }

  private void markComplete(VectorClock clock, int firstSlot) {
    if (clock.complete) {
      return;
    }
    countStep();
    clock.complete = true;
    for (int i = 0; i < clock.epochs.length; i++) {
      completedEpochs[firstSlot + i] = Math.max(completedEpochs[firstSlot + i], clock.epochs[i]);
    }
    for (int i = 0; i < clock.children.length; i++) {
      markComplete(clock.children[i], firstSlot + (i << clock.shift));
    }
  }

  /** Appends a command to a slot, and returns its epoch. */
  long advance(int slot) {
    lastEpochs[slot] = ++latestEpoch;
    return latestEpoch;
  }

  /** Whether a command that happens after this timestamp may be appended to the same slot. */
  boolean canExtend(int slot, long commandEpoch) {
    return states[slot] == SlotState.OPEN && lastEpochs[slot] == commandEpoch;
  }

  /** Allocates the lowest free slot, which keeps the clocks' tries shallow. */
  int allocateSlot(SlotState state) {
    int slot = firstMaybeFree;
    while (slot < slotCount && states[slot] != SlotState.FREE) {
      slot++;
    }
    if (slot == states.length) {
      completedEpochs = Arrays.copyOf(completedEpochs, 2 * slot);
      lastEpochs = Arrays.copyOf(lastEpochs, 2 * slot);
      states = Arrays.copyOf(states, 2 * slot);
    }
    slotCount = Math.max(slotCount, slot + 1);
    firstMaybeFree = slot + 1;
    slotsInUse++;
    states[slot] = state;
    return slot;
  }

  /** Records that a stream no longer holds its slot. */
  void openSlot(int slot) {
    states[slot] = SlotState.OPEN;
  }

  /** Frees a slot whose timestamps are all complete, or all represented by others. */
  void freeSlot(int slot) {
    completedEpochs[slot] = lastEpochs[slot];
    states[slot] = SlotState.FREE;
    slotsInUse--;
    firstMaybeFree = Math.min(firstMaybeFree, slot);
  }

  /**
   * A fresh mark with which a traversal of {@link LazyJoin}s can label those that it has visited.
   */
  long newTraversal() {
    return ++traversals;
  }

  long[] copyCompletedEpochs() {
    return completedEpochs.clone();
  }

  int slotCount() {
    return slotCount;
  }

  SlotState stateOf(int slot) {
    return states[slot];
  }
}
