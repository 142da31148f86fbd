package dev.weir.sanitizer.order;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * One garbage collection of vector-clock slots. It finds the commands that no happens-before test
 * can distinguish any more, gives them one timestamp, and frees the slots that are left unused.
 *
 * <p>The <em>roots</em> are the causal pasts that can still be read: those of streams, events and
 * buffers. Every future causal past is a union of today's roots and of future commands. So two
 * commands that lie in exactly the same roots today will lie in the same causal pasts for ever. For
 * example, if {@code main} has waited for two short-lived streams that are now destroyed, then
 * whatever happens after one of their commands happens after both, and one timestamp serves for the
 * two.
 *
 * <p>Listing the members of each root would cost roots times commands. Instead each root gets a
 * random 128-bit weight, and the weights are summed down the clocks' shared tries. A command's
 * <em>signature</em> is the sum over the roots that contain it. Two different sets of roots have
 * the same sum with a probability of 2^-128.
 *
 * <p>To use it, call {@link #addRoot} for every root, then {@link #chooseRepresentatives}, and then
 * replace every timestamp that is stored outside a root with its {@link #representative}.
 */
public final class ClockCompactor {
  /** Identifies a command; see {@link EpochTable}. */
  public record Timestamp(int slot, long epoch) {}

  /** A 128-bit number, as two halves that are summed separately. */
  private record Weight(long high, long low) {
    Weight plus(Weight other) {
      return new Weight(high + other.high, low + other.low);
    }
  }

  /** The first slot that a trie node describes, and the total weight of the roots that reach it. */
  private record WeightedNode(int firstSlot, Weight weight) {
    WeightedNode plus(WeightedNode other) {
      return new WeightedNode(firstSlot, weight.plus(other.weight));
    }
  }

  /**
   * The latest epoch that some root has in one slot. The commands after the slot's previous
   * boundary, up to this one, all lie in the same roots.
   */
  private static final class Boundary {
    final int slot;
    final long epoch;
    long high;
    long low;

    Boundary(int slot, long epoch) {
      this.slot = slot;
      this.epoch = epoch;
    }
  }

  private final EpochTable epochTable;
  private final SplittableRandom random = new SplittableRandom(0);

  /** The trie nodes that have yet to pass their weight on to their children, by level. */
  private final List<IdentityHashMap<VectorClock, WeightedNode>> levels = new ArrayList<>();

  private final Map<Long, Boundary> boundaries = new HashMap<>();
  // The result: each boundary's epoch and representative, sorted by slot and epoch, and the index
  // of each slot's first.
  private long[] epochs = {};
  private Timestamp[] representatives = {};
  private final int[] firstBoundary;
  private final long[] completedAtStart;
  private final boolean[] slotNeeded;
  private final long traversal;
  private long effort;

  /** Starts a compaction of the table's present state. */
  public ClockCompactor(EpochTable epochTable) {
    this.epochTable = epochTable;
    firstBoundary = new int[epochTable.slotCount() + 1];
    slotNeeded = new boolean[epochTable.slotCount()];
    traversal = epochTable.newTraversal();
    completedAtStart = epochTable.copyCompletedEpochs();
    for (int shift = 0; shift < Integer.SIZE; shift += VectorClock.BITS) {
      levels.add(new IdentityHashMap<>());
    }
  }

  /** Registers a causal past that can still be read. */
  public void addRoot(CausalPast past) {
    addRoot(past.base, past.slot, past.epoch);
    if (past.lazyJoin != null) {
      past.lazyJoin.addRoots(this, traversal, epochTable);
    }
  }

  void addRoot(VectorClock clock, int slot, long epoch) {
    effort++;
    var weight = new Weight(random.nextLong(), random.nextLong());
    // A root must add its weight to each command only once, so its timestamp counts only for the
    // commands that its clock lacks.
    long inClock = clock.get(slot);
    if (epoch > inClock) {
      weighBoundary(slot, epoch, weight);
      weighBoundary(slot, inClock, new Weight(-weight.high, -weight.low));
    }
    weighNode(clock, 0, weight);
  }

  /** Keeps a pending command's slot allocated, even if another timestamp can represent it. */
  void keepSlot(int slot, long epoch) {
    slotNeeded[slot] |= !epochTable.isComplete(slot, epoch);
  }

  /**
   * Chooses one timestamp for each signature, and frees every slot that provides none and that no
   * stream holds.
   */
  public void chooseRepresentatives() {
    propagateWeights();
    Boundary[] sorted = boundaries.values().toArray(Boundary[]::new);
    Arrays.sort(
        sorted,
        Comparator.<Boundary>comparingInt(boundary -> boundary.slot)
            .thenComparingLong(boundary -> boundary.epoch));
    epochs = new long[sorted.length];
    representatives = new Timestamp[sorted.length];
    // A root also contains the earlier commands of a slot, so signatures are suffix sums.
    for (int i = sorted.length - 1; i >= 0; i--) {
      epochs[i] = sorted[i].epoch;
      firstBoundary[sorted[i].slot + 1]++;
      if (i + 1 < sorted.length && sorted[i + 1].slot == sorted[i].slot) {
        sorted[i].high += sorted[i + 1].high;
        sorted[i].low += sorted[i + 1].low;
      }
    }
    for (int slot = 1; slot < firstBoundary.length; slot++) {
      firstBoundary[slot] += firstBoundary[slot - 1];
    }

    // Held slots stay allocated anyway, so they are the first choice of representative.
    var bySignature = new HashMap<Weight, Timestamp>();
    for (boolean held : new boolean[] {true, false}) {
      for (int i = 0; i < sorted.length; i++) {
        Boundary boundary = sorted[i];
        if ((epochTable.stateOf(boundary.slot) == EpochTable.SlotState.HELD) == held) {
          representatives[i] =
              bySignature.computeIfAbsent(
                  new Weight(boundary.high, boundary.low),
                  _ -> new Timestamp(boundary.slot, boundary.epoch));
          slotNeeded[representatives[i].slot] = true;
        }
      }
    }
    for (int slot = 0; slot < slotNeeded.length; slot++) {
      if (!slotNeeded[slot] && epochTable.stateOf(slot) == EpochTable.SlotState.OPEN) {
        epochTable.freeSlot(slot);
      }
    }
    epochTable.clocks.clearMemo();
  }

  /** The timestamp that now represents a command, or null if the command is complete. */
  public @Nullable Timestamp representative(int slot, long epoch) {
    if (epoch <= completedAtStart[slot]) {
      return null;
    }
    int found = Arrays.binarySearch(epochs, firstBoundary[slot], firstBoundary[slot + 1], epoch);
    int index = found >= 0 ? found : -found - 1;
    if (index == firstBoundary[slot + 1]) {
      throw new IllegalStateException("no root contains epoch " + epoch + " of slot " + slot);
    }
    return representatives[index];
  }

  /** Adds work that a caller did for this compaction to {@link #effort}. */
  public void addEffort(long steps) {
    effort += steps;
  }

  /** What this compaction cost: about one step for each root and each trie node. */
  public long effort() {
    return effort;
  }

  private void propagateWeights() {
    for (IdentityHashMap<VectorClock, WeightedNode> level : levels.reversed()) {
      effort += level.size();
      level.forEach(
          (clock, node) -> {
            for (int i = 0; i < clock.children.length; i++) {
              weighNode(clock.children[i], node.firstSlot + (i << clock.shift), node.weight);
            }
            for (int i = 0; i < clock.epochs.length; i++) {
              weighBoundary(node.firstSlot + i, clock.epochs[i], node.weight);
            }
          });
      level.clear();
    }
  }

  private void weighNode(VectorClock clock, int firstSlot, Weight weight) {
    if (!clock.complete) {
      levels
          .get(clock.shift / VectorClock.BITS)
          .merge(clock, new WeightedNode(firstSlot, weight), WeightedNode::plus);
    }
  }

  private void weighBoundary(int slot, long epoch, Weight weight) {
    if (!epochTable.isComplete(slot, epoch)) {
      Boundary boundary = boundaries.computeIfAbsent(epoch, _ -> new Boundary(slot, epoch));
      boundary.high += weight.high;
      boundary.low += weight.low;
    }
  }
}
