package dev.weir.sanitizer.collective.result;

import java.util.List;
import java.util.Locale;

/**
 * Ranks that play the same part in a finding, at the same source line.
 *
 * @param ranks in increasing order
 * @param trace the trace of the first rank, which made the calls below
 * @param waitsFor the ranks that keep the call from completing, in a deadlock
 * @param before the rank's few previous calls, on any group
 * @param after its few next calls on the same group
 */
public record RankSide(
    RankSide.Role role,
    List<Integer> ranks,
    String trace,
    CollectiveCall call,
    List<Integer> waitsFor,
    List<CollectiveCall> before,
    List<CollectiveCall> after) {
  /** Copies the lists. */
  public RankSide {
    ranks = List.copyOf(ranks);
    waitsFor = List.copyOf(waitsFor);
    before = List.copyOf(before);
    after = List.copyOf(after);
  }

  /** The part that the ranks play. */
  public enum Role {
    /** They differ from most ranks, or from what all ranks did before. */
    ODD,
    /** They make the call that the odd ranks were expected to make. */
    MAJORITY,
    /** They differ from another side, and nothing shows which is right. */
    TIED,
    /** They are in a deadlock's cycle, or wait for a rank that is absent. */
    WAITING,
    /** They never entered the awaited call. The side's call is their exit, or their last call. */
    ABSENT,
    /** They are stuck only because other ranks are. */
    BEHIND;

    /** The name in reports. */
    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT);
    }
  }
}
