package dev.weir.sanitizer.collective.result;

import java.util.List;

/**
 * All the ranks and calls behind a finding, which itself has room for only two.
 *
 * @param sides those at fault first. There may be as many as there are ranks
 * @param divergedAt an earlier call at which the ranks were first at different lines, and which
 *     matched only because the calls were alike; usually empty
 */
public record CollectiveEvidence(List<RankSide> sides, List<RankSide> divergedAt) {
  /** For a warning that concerns no call. */
  public static final CollectiveEvidence NONE = new CollectiveEvidence(List.of(), List.of());

  /** Copies the lists. */
  public CollectiveEvidence {
    sides = List.copyOf(sides);
    divergedAt = List.copyOf(divergedAt);
  }
}
