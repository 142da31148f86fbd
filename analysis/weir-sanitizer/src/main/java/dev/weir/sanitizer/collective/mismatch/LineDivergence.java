package dev.weir.sanitizer.collective.mismatch;

import dev.weir.base.rank.RankFormat;
import dev.weir.sanitizer.collective.result.RankSide;
import java.util.List;

/**
 * A collective at which ranks were at different lines, and which matched only because their calls
 * were alike: one side went on to make the call that the other had made there.
 *
 * @param behind the ranks that made a call which the others did not
 * @param ahead the ranks that were already at a later call
 */
public record LineDivergence(RankSide behind, RankSide ahead) {
  /** Its sides, for a finding's evidence. */
  public List<RankSide> sides() {
    return List.of(ahead, behind);
  }

  /** A clause to append to a finding's message. */
  public String clause() {
    return "; the ranks diverged earlier, at collective %d, where %s at %s was paired with %s at %s"
        .formatted(
            behind.call().seq(),
            RankFormat.brief(ahead.ranks()),
            RankPhrases.where(ahead.call(), behind.call()),
            RankFormat.brief(behind.ranks()),
            RankPhrases.where(behind.call(), ahead.call()));
  }

  /** The fix of the finding that it leads to. */
  public String fix() {
    return RankPhrases.callOnAllOrNone(behind.call(), ahead.call(), ahead.ranks());
  }
}
