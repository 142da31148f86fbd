package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The findings of one test, or those outside any test. Occurrences with the same {@link FindingKey}
 * are one finding. The number of findings is bounded: past each bound, one overflow finding counts
 * all the rest and says so.
 */
final class FindingTallies {
  /** The first occurrence of a finding, and how often it has occurred. */
  private static final class Tally {
    final Finding first;
    final String messageSuffix;
    long count;
    long countedLine;

    Tally(Finding first, String messageSuffix) {
      this.first = first;
      this.messageSuffix = messageSuffix;
      count = first.count();
      countedLine = first.call().line();
    }

    Finding total() {
      return new Finding(
          first.kind(),
          first.severity(),
          first.assumed(),
          first.message() + messageSuffix,
          first.call(),
          first.other(),
          first.buffer(),
          first.range(),
          first.allocation(),
          first.fix(),
          count);
    }
  }

  /** The findings of one {@link SourcePair}, or past the last pair, of one kind and severity. */
  private static final class PairGroup {
    final Set<List<String>> nameSets = new HashSet<>();
    int listed;
    @Nullable Tally overflow;
  }

  /** Past this many findings, a new pair of lines lists only its first. */
  static final int MAX_LISTED = 10_000;

  private static final int MAX_PAIRS = 10_000;

  private final @Nullable String test;
  private final Map<FindingKey, Tally> tallies = new LinkedHashMap<>();
  private final Map<SourcePair, PairGroup> groups = new HashMap<>();
  private final List<Tally> overflows = new ArrayList<>();

  FindingTallies(@Nullable String test) {
    this.test = test;
  }

  /** Counts an occurrence, and returns its finding if that is new. */
  @Nullable Finding count(Occurrence occurrence) {
    FindingKey key = FindingKey.of(occurrence);
    Tally tally = tallies.get(key);
    if (tally == null) {
      Finding finding = occurrence.describe(test);
      tally = startTally(key, finding);
      if (tally == null) {
        return finding;
      }
    }
    // An event counts once however many ranges it conflicts in; but each leaked object counts.
    if (tally.countedLine != occurrence.call.line() || occurrence.kind == FindingKind.LEAK) {
      tally.countedLine = occurrence.call.line();
      tally.count += occurrence.times;
    }
    return null;
  }

  Stream<Finding> totals() {
    return Stream.concat(tallies.values().stream(), overflows.stream()).map(Tally::total);
  }

  /** Starts a tally for a new finding, or returns the overflow tally that is to count it. */
  private @Nullable Tally startTally(FindingKey key, Finding finding) {
    SourcePair pair = SourcePair.of(finding);
    boolean tooManyPairs = groups.size() >= MAX_PAIRS && !groups.containsKey(pair);
    PairGroup group =
        groups.computeIfAbsent(
            tooManyPairs ? new SourcePair(pair.kind(), pair.severity(), List.of(), "") : pair,
            _ -> new PairGroup());
    int capacity = tooManyPairs ? 0 : tallies.size() < MAX_LISTED ? SourcePair.MAX_LISTED : 1;
    // Many kernels may be launched from one line, and a flood from one must not hide another.
    boolean hasNewNames =
        group.nameSets.size() < capacity && group.nameSets.add(SourcePair.names(finding));
    if (hasNewNames || group.listed < capacity) {
      group.listed++;
      tallies.put(key, new Tally(finding, ""));
    } else if (group.overflow != null) {
      return group.overflow;
    } else {
      group.overflow =
          new Tally(
              finding,
              tooManyPairs
                  ? "; past %s pairs of source lines, this counts all others of its kind"
                      .formatted(MAX_PAIRS)
                  : "; this also counts all further callers and buffers of these lines");
      overflows.add(group.overflow);
    }
    return null;
  }
}
