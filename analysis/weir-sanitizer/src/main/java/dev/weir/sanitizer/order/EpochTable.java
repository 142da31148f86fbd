package dev.weir.sanitizer.order;

import java.util.Arrays;

/**
 * Hands out stamps, and knows which of them the host has seen complete.
 *
 * <p>A command's <em>stamp</em> is a slot and an epoch. Epochs are unique and rise across the whole
 * trace. The commands of one slot form a chain, each following the one before, so one epoch for
 * each slot describes any set of commands that is closed under "follows". A slot is taken again
 * only once all its stamps count as complete, so what old clocks say of it is harmless.
 */
public final class EpochTable {
  /** What a slot is used for. */
  enum Use {
    FREE,
    /** An in-order stream is still adding to it. */
    HELD,
    /** Any command that follows its last may add to it. */
    OPEN
  }

  final VectorClocks clocks = new VectorClocks();

  private final int longSearch;
  private long[] done = new long[VectorClock.WIDTH];
  private long[] last = new long[VectorClock.WIDTH];
  private Use[] uses = new Use[VectorClock.WIDTH];
  private int slots;
  private int slotsInUse;
  private int firstMaybeFree;
  private long epoch;
  private long walks;

  /** After {@code longSearch} steps, a search over its commands starts to use and leave memos. */
  public EpochTable(int longSearch) {
    this.longSearch = longSearch;
  }

  /** The figure that it was made with. */
  public int longSearch() {
    return longSearch;
  }

  /** Whether the host has seen this command complete. */
  public boolean isComplete(int slot, long stampEpoch) {
    return stampEpoch <= done[slot];
  }

  /** How many slots are taken. */
  int slotsInUse() {
    return slotsInUse;
  }

  /** Whether {@code a}, together with what is complete, covers all of {@code b}. */
  public boolean covers(VectorClock a, VectorClock b) {
    return covers(a, b, 0);
  }

  private boolean covers(VectorClock a, VectorClock b, int firstSlot) {
    if (a == b || b.complete || b.coveredBy == a.id) {
      return true;
    }
    int level = Math.max(a.shift, b.shift);
    if (level == 0) {
      for (int i = 0; i < b.epochs.length; i++) {
        if (b.epochs[i] > a.epoch(i) && b.epochs[i] > done[firstSlot + i]) {
          return false;
        }
      }
    } else {
      for (int i = 0; i < b.width(level); i++) {
        if (!covers(a.child(i, level), b.child(i, level), firstSlot + (i << level))) {
          return false;
        }
      }
    }
    b.coveredBy = a.id;
    return true;
  }

  /** What both cover. */
  public VectorClock meet(VectorClock a, VectorClock b) {
    return clocks.meet(a, b);
  }

  /** The host has seen all this complete. */
  void complete(CausalPast frontier) {
    complete(frontier.links == null ? frontier.base : frontier.links.addTo(frontier.base, this), 0);
    done[frontier.slot] = Math.max(done[frontier.slot], frontier.epoch);
  }

  private void complete(VectorClock clock, int firstSlot) {
    if (clock.complete) {
      return;
    }
    clock.complete = true;
    for (int i = 0; i < clock.epochs.length; i++) {
      done[firstSlot + i] = Math.max(done[firstSlot + i], clock.epochs[i]);
    }
    for (int i = 0; i < clock.children.length; i++) {
      complete(clock.children[i], firstSlot + (i << clock.shift));
    }
  }

  /** Gives the next epoch to a slot's next command. */
  long advance(int slot) {
    last[slot] = ++epoch;
    return epoch;
  }

  /** Whether a command that follows this stamp may be the next in its slot. */
  boolean canExtend(int slot, long stampEpoch) {
    return uses[slot] == Use.OPEN && last[slot] == stampEpoch;
  }

  /** Takes the lowest free slot, which keeps clocks shallow. */
  int take(Use use) {
    int slot = firstMaybeFree;
    while (slot < slots && uses[slot] != Use.FREE) {
      slot++;
    }
    if (slot == uses.length) {
      done = Arrays.copyOf(done, 2 * slot);
      last = Arrays.copyOf(last, 2 * slot);
      uses = Arrays.copyOf(uses, 2 * slot);
    }
    slots = Math.max(slots, slot + 1);
    firstMaybeFree = slot + 1;
    slotsInUse++;
    uses[slot] = use;
    return slot;
  }

  /** A stream will add no more to its slot. */
  void open(int slot) {
    uses[slot] = Use.OPEN;
  }

  /** Frees a slot whose stamps are all complete, or all stood in for by others. */
  void free(int slot) {
    done[slot] = last[slot];
    uses[slot] = Use.FREE;
    slotsInUse--;
    firstMaybeFree = Math.min(firstMaybeFree, slot);
  }

  /** A mark that no earlier walk over {@link LazyJoin} has left. */
  long newWalk() {
    return ++walks;
  }

  long[] copyOfDone() {
    return done.clone();
  }

  int slots() {
    return slots;
  }

  Use use(int slot) {
    return uses[slot];
  }
}
