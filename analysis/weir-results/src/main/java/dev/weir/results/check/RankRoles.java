package dev.weir.results.check;

import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.RankSide;
import java.util.List;
import java.util.stream.Stream;

/** Selects the ranks of a finding about collectives by the part that they play. */
public final class RankRoles {
  private RankRoles() {}

  /** Whether a side's ranks make the odd call, or never enter the call that others wait in. */
  public static boolean isAtFault(RankSide side) {
    return side.role() == RankSide.Role.ODD || side.role() == RankSide.Role.ABSENT;
  }

  /** The ranks that are at fault. There are none in a tie, or in a cycle of waits. */
  public static List<Integer> atFault(CollectiveEvidence evidence) {
    return ranksOf(evidence.sides().stream().filter(RankRoles::isAtFault));
  }

  /** The ranks of every side. */
  public static List<Integer> involved(CollectiveEvidence evidence) {
    return ranksOf(evidence.sides().stream());
  }

  private static List<Integer> ranksOf(Stream<RankSide> sides) {
    return sides.flatMap(side -> side.ranks().stream()).distinct().sorted().toList();
  }
}
