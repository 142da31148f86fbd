package dev.weir.sanitizer.order;

import org.jspecify.annotations.Nullable;

/**
 * A set of commands that is closed under "follows", and always includes what is complete.
 *
 * <p>It is a clock and one stamp beside it. Keeping the newest stamp out of the clock is what lets
 * a launch and an event record allocate nothing. One that stands for a command of an unordered
 * stream may also have {@link LazyJoin}.
 */
public final class CausalPast {
  private final EpochTable timeline;
  VectorClock base = VectorClock.EMPTY;
  int slot;
  long epoch;
  @Nullable LazyJoin links;

  /** Only what is complete. */
  public CausalPast(EpochTable timeline) {
    this.timeline = timeline;
  }

  /** The slot of its newest stamp. */
  public int slot() {
    return slot;
  }

  /** The epoch of its newest stamp. */
  public long epoch() {
    return epoch;
  }

  /** Whether it holds the command with this stamp. */
  public boolean covers(int stampSlot, long stampEpoch) {
    return plainlyCovers(stampSlot, stampEpoch)
        || (links != null && links.covers(stampSlot, stampEpoch, timeline));
  }

  /** Whether it holds all that the other, which has no links, does. */
  public boolean covers(CausalPast other) {
    return covers(other.slot, other.epoch)
        && (timeline.covers(base, other.base) || timeline.covers(toClock(), other.base));
  }

  /** The same with no search, for a caller that can do with a false "no". */
  public boolean plainlyCovers(int stampSlot, long stampEpoch) {
    long covered = Math.max(base.get(stampSlot), stampSlot == slot ? epoch : 0);
    return stampEpoch <= covered || timeline.isComplete(stampSlot, stampEpoch);
  }

  /** Whether it holds nothing that the host has not seen complete. */
  public boolean isComplete() {
    return timeline.isComplete(slot, epoch) && timeline.covers(VectorClock.EMPTY, base);
  }

  /** The same set as one clock. */
  public VectorClock toClock() {
    VectorClock clock = links == null ? base : timeline.clocks.join(base, links.toClock(timeline));
    return timeline.clocks.with(clock, slot, epoch);
  }

  /** Adds all that the other holds. */
  public void include(CausalPast other) {
    base = other.addPlainlyTo(other.links == null ? base : other.links.addTo(base, timeline));
  }

  /** Adds its clock and its stamp, but not its links. */
  VectorClock addPlainlyTo(VectorClock clock) {
    return epoch == 0
        ? timeline.clocks.join(clock, base)
        : timeline.clocks.join(clock, base, slot, epoch);
  }

  void set(CausalPast other) {
    base = other.base;
    slot = other.slot;
    epoch = other.epoch;
    links = other.links;
  }

  CausalPast copy() {
    var copy = new CausalPast(timeline);
    copy.set(this);
    return copy;
  }

  /** Adds a new command, which follows all that is here and is the next in its slot. */
  void advance(int commandSlot) {
    if (commandSlot != slot) {
      base = toClock();
      slot = commandSlot;
    }
    epoch = timeline.advance(commandSlot);
  }
}
