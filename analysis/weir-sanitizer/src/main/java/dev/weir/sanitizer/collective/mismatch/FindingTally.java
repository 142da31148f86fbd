package dev.weir.sanitizer.collective.mismatch;

import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.RankSide;
import dev.weir.sanitizer.finding.SourcePair;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Counts the findings that share their source lines as one. It shows the one that comes first in
 * its trace, whatever order they are added in.
 */
public final class FindingTally {
  private static final Comparator<CollectiveFinding> TRACE_ORDER =
      Comparator.<CollectiveFinding>comparingLong(each -> each.finding().call().line())
          .thenComparingInt(FindingTally::firstRank)
          .thenComparing(each -> each.finding().message())
          .thenComparing(CollectiveFinding::trace);

  private final Map<SourcePair, CollectiveFinding> findings = new HashMap<>();

  private static int firstRank(CollectiveFinding finding) {
    List<RankSide> sides = finding.evidence().sides();
    return sides.isEmpty() ? 0 : sides.getFirst().ranks().getFirst();
  }

  /** Adds a finding, with its count. */
  public void add(CollectiveFinding finding) {
    findings.merge(SourcePair.of(finding.finding()), finding, FindingTally::merge);
  }

  private static CollectiveFinding merge(CollectiveFinding one, CollectiveFinding other) {
    CollectiveFinding first = TRACE_ORDER.compare(one, other) <= 0 ? one : other;
    return RankFindings.with(
        first, first.finding().severity(), one.finding().count() + other.finding().count());
  }

  /** The findings, in the order of their lines. */
  public List<CollectiveFinding> toList() {
    return findings.values().stream().sorted(TRACE_ORDER).toList();
  }
}
