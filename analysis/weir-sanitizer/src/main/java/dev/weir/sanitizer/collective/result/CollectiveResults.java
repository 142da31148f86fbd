package dev.weir.sanitizer.collective.result;

import java.util.List;

/**
 * The result of matching the collectives of a run.
 *
 * @param suppressed how many occurrences the suppressions silenced
 * @param ranks by world, and then by rank
 */
public record CollectiveResults(
    List<CollectiveFinding> findings,
    long suppressed,
    List<RankState> ranks,
    List<RankLane> lanes,
    MatchCoverage coverage) {
  /** For a run in which no process joined a group. */
  public static final CollectiveResults NONE =
      new CollectiveResults(List.of(), 0, List.of(), List.of(), new MatchCoverage(0, 0, List.of()));

  /** Copies the lists. */
  public CollectiveResults {
    findings = List.copyOf(findings);
    ranks = List.copyOf(ranks);
    lanes = List.copyOf(lanes);
  }
}
