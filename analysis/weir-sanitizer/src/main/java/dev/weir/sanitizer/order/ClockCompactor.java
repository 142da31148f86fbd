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
 * Finds the commands that nothing can tell apart any more, so that one stamp can stand for them all
 * and their slots can be freed. It is to stamps what a tracing collector is to objects.
 *
 * <p>Every future frontier is a union of today's and of future commands. So two past commands that
 * lie in exactly the same of today's frontiers will lie in the same ones for ever. To find those
 * without listing each frontier's members, each frontier gets a random 128-bit weight. Weights flow
 * down the shared tries, and a command's <em>signature</em> is the sum over the frontiers that hold
 * it. Two different sets have the same sum with a chance of 2^-128.
 *
 * <p>Use: {@link #add} every frontier that can still be read, {@link #settle}, then replace every
 * stamp that is kept outside a frontier by its {@link #standIn}.
 */
public final class ClockCompactor {
  /** A command's place in the timeline. */
  public record Stamp(int slot, long epoch) {}

  private record Weight(long high, long low) {
    Weight plus(Weight other) {
      return new Weight(high + other.high, low + other.low);
    }
  }

  private record Placed(int firstSlot, Weight weight) {
    Placed plus(Placed other) {
      return new Placed(firstSlot, weight.plus(other.weight));
    }
  }

  /** An epoch at which some frontier stops. It stands for the commands back to the mark before. */
  private static final class Mark {
    final int slot;
    final long epoch;
    long high;
    long low;

    Mark(int slot, long epoch) {
      this.slot = slot;
      this.epoch = epoch;
    }
  }

  private final EpochTable timeline;
  private final SplittableRandom random = new SplittableRandom(0);
  private final List<IdentityHashMap<VectorClock, Placed>> levels = new ArrayList<>();
  private final Map<Long, Mark> marks = new HashMap<>();
  private long[] epochs = {};
  private Stamp[] standIns = {};
  private final int[] firstMark;
  private final long[] doneBefore;
  private final boolean[] needed;
  private final long walk;
  private long effort;

  /** Starts a census of the timeline as it is now. */
  public ClockCompactor(EpochTable timeline) {
    this.timeline = timeline;
    firstMark = new int[timeline.slots() + 1];
    needed = new boolean[timeline.slots()];
    walk = timeline.newWalk();
    doneBefore = timeline.copyOfDone();
    for (int shift = 0; shift < Integer.SIZE; shift += VectorClock.BITS) {
      levels.add(new IdentityHashMap<>());
    }
  }

  /** Counts a frontier that can still be read. */
  public void add(CausalPast frontier) {
    add(frontier.base, frontier.slot, frontier.epoch);
    if (frontier.links != null) {
      frontier.links.addTo(this, walk, timeline);
    }
  }

  void add(VectorClock clock, int slot, long epoch) {
    effort++;
    var weight = new Weight(random.nextLong(), random.nextLong());
    // One frontier must weigh on a slot once, so its stamp counts only for what its clock lacks.
    long inClock = clock.get(slot);
    if (epoch > inClock) {
      mark(slot, epoch, weight);
      mark(slot, inClock, new Weight(-weight.high, -weight.low));
    }
    place(clock, 0, weight);
  }

  /** Keeps a pending command's slot from being freed, even if another stamp can stand in for it. */
  void keep(int slot, long epoch) {
    needed[slot] |= !timeline.isComplete(slot, epoch);
  }

  /** Chooses the stand-ins, and frees each slot that has none and that no stream holds. */
  public void settle() {
    flowDown();
    Mark[] sorted = marks.values().toArray(Mark[]::new);
    Arrays.sort(
        sorted,
        Comparator.<Mark>comparingInt(mark -> mark.slot).thenComparingLong(mark -> mark.epoch));
    epochs = new long[sorted.length];
    standIns = new Stamp[sorted.length];
    for (int i = sorted.length - 1; i >= 0; i--) {
      epochs[i] = sorted[i].epoch;
      firstMark[sorted[i].slot + 1]++;
      if (i + 1 < sorted.length && sorted[i + 1].slot == sorted[i].slot) {
        sorted[i].high += sorted[i + 1].high;
        sorted[i].low += sorted[i + 1].low;
      }
    }
    for (int slot = 1; slot < firstMark.length; slot++) {
      firstMark[slot] += firstMark[slot - 1];
    }

    // Slots that are held stay anyway, so they have the first claim to stand in for others.
    var bySignature = new HashMap<Weight, Stamp>();
    for (boolean held : new boolean[] {true, false}) {
      for (int i = 0; i < sorted.length; i++) {
        Mark mark = sorted[i];
        if ((timeline.use(mark.slot) == EpochTable.Use.HELD) == held) {
          standIns[i] =
              bySignature.computeIfAbsent(
                  new Weight(mark.high, mark.low), _ -> new Stamp(mark.slot, mark.epoch));
          needed[standIns[i].slot] = true;
        }
      }
    }
    for (int slot = 0; slot < needed.length; slot++) {
      if (!needed[slot] && timeline.use(slot) == EpochTable.Use.OPEN) {
        timeline.free(slot);
      }
    }
    timeline.clocks.forget();
  }

  /** The stamp that now stands for a command, or null if the command is complete. */
  public @Nullable Stamp standIn(int slot, long epoch) {
    if (epoch <= doneBefore[slot]) {
      return null;
    }
    int found = Arrays.binarySearch(epochs, firstMark[slot], firstMark[slot + 1], epoch);
    int index = found >= 0 ? found : -found - 1;
    if (index == firstMark[slot + 1]) {
      throw new IllegalStateException("no frontier holds epoch " + epoch + " of slot " + slot);
    }
    return standIns[index];
  }

  /** Counts other work that taking it needed. */
  public void charge(long steps) {
    effort += steps;
  }

  /** What taking it cost: about a step for each frontier and trie node. */
  public long effort() {
    return effort;
  }

  private void flowDown() {
    for (IdentityHashMap<VectorClock, Placed> level : levels.reversed()) {
      effort += level.size();
      level.forEach(
          (clock, placed) -> {
            for (int i = 0; i < clock.children.length; i++) {
              place(clock.children[i], placed.firstSlot + (i << clock.shift), placed.weight);
            }
            for (int i = 0; i < clock.epochs.length; i++) {
              mark(placed.firstSlot + i, clock.epochs[i], placed.weight);
            }
          });
      level.clear();
    }
  }

  private void place(VectorClock clock, int firstSlot, Weight weight) {
    if (!clock.complete) {
      levels
          .get(clock.shift / VectorClock.BITS)
          .merge(clock, new Placed(firstSlot, weight), Placed::plus);
    }
  }

  private void mark(int slot, long epoch, Weight weight) {
    if (!timeline.isComplete(slot, epoch)) {
      Mark mark = marks.computeIfAbsent(epoch, _ -> new Mark(slot, epoch));
      mark.high += weight.high;
      mark.low += weight.low;
    }
  }
}
