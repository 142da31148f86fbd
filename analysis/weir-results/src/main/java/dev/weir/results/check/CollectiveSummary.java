package dev.weir.results.check;

import dev.weir.sanitizer.collective.result.MatchCoverage;
import dev.weir.sanitizer.collective.result.RankLane;
import dev.weir.sanitizer.collective.result.RankState;
import java.util.List;
import java.util.function.UnaryOperator;

/**
 * What matching the collectives of one run, or of one set of traces, showed besides its findings.
 *
 * @param ranks how far each rank came; never empty
 * @param lanes the ranks that made the same calls
 */
public record CollectiveSummary(
    MatchCoverage coverage, List<RankState> ranks, List<RankLane> lanes) {
  /** Copies the lists. */
  public CollectiveSummary {
    ranks = List.copyOf(ranks);
    lanes = List.copyOf(lanes);
  }

  /** How many calls were compared with another rank's. */
  public long matchedCalls() {
    return coverage.calls() - coverage.unmatched();
  }

  /** How many ranks there were. One that joined several jobs in turn counts once. */
  public long rankCount() {
    return ranks.stream().map(RankState::rank).distinct().count();
  }

  /** A copy for traces whose files have moved. */
  public CollectiveSummary withFiles(UnaryOperator<String> rename) {
    return new CollectiveSummary(
        coverage,
        ranks.stream()
            .map(
                state ->
                    new RankState(
                        rename.apply(state.trace()),
                        state.world(),
                        state.rank(),
                        state.status(),
                        state.calls(),
                        state.last(),
                        state.threads(),
                        state.waitsFor()))
            .toList(),
        lanes);
  }
}
