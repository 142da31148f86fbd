package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.FindingKind;
import dev.weir.sanitizer.OperatorChecks;
import dev.weir.sanitizer.Suppressions;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Collects the occurrences of faults in one trace. It drops the suppressed ones, and counts those
 * with the same {@link FindingKey} as one finding. The number of findings is bounded: past each
 * bound, one overflow finding counts all the rest and says so.
 */
public final class Findings {
  /** What {@link #add} did with an occurrence. */
  public enum Disposition {
    NEW,
    REPEAT,
    SUPPRESSED
  }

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
  private static final int MAX_LISTED = 10_000;

  private static final int MAX_PAIRS = 10_000;

  private final Suppressions suppressions;
  private final Consumer<Finding> onFirstOccurrence;
  private final Map<FindingKey, Tally> tallies = new LinkedHashMap<>();
  private final Map<SourcePair, PairGroup> groups = new HashMap<>();
  private final List<Tally> overflows = new ArrayList<>();
  private final Map<Call, OperatorChecks.Evidence> evidence = new HashMap<>();
  private long suppressed;

  /** Hands each finding to {@code onFirstOccurrence} when it is first seen. */
  public Findings(Suppressions suppressions, Consumer<Finding> onFirstOccurrence) {
    this.suppressions = suppressions;
    this.onFirstOccurrence = onFirstOccurrence;
  }

  /**
   * Applies more rules to the findings of a trace that cannot be checked again, and returns those
   * that remain. A finding describes only its first occurrence, so it is dropped only if a rule is
   * certain to match every occurrence that it counts. {@link #add} would have dropped it too.
   */
  public static List<Finding> withoutSuppressed(List<Finding> findings, Suppressions rules) {
    if (findings.size() > MAX_LISTED) {
      // Any of them may be the overflow finding of unrelated source lines.
      return findings;
    }
    Map<SourcePair, Long> listed =
        findings.stream().collect(Collectors.groupingBy(SourcePair::of, Collectors.counting()));
    var kept = new ArrayList<Finding>();
    for (Finding finding : findings) {
      boolean mayBeOverflow =
          listed.getOrDefault(SourcePair.of(finding), 0L) > SourcePair.MAX_LISTED;
      Call other = finding.other();
      boolean sharesBuffer = !mayBeOverflow && !FindingKey.hasCallSite(finding.call(), other);
      if (!rules.matches(
          finding.kind(),
          FindingKey.sharedPart(finding.call(), mayBeOverflow),
          other == null ? null : FindingKey.sharedPart(other, mayBeOverflow),
          sharesBuffer ? finding.buffer() : null)) {
        kept.add(finding);
      }
    }
    return kept;
  }

  /**
   * Suppresses or counts an occurrence. Suppression comes first, so that a rule for one name does
   * not hide another name at the same call site.
   */
  public Disposition add(Occurrence occurrence) {
    if (isSuppressed(occurrence)) {
      suppressed += occurrence.times;
      return Disposition.SUPPRESSED;
    }
    FindingKey key = FindingKey.of(occurrence);
    Tally tally = tallies.get(key);
    if (tally == null) {
      Finding finding = occurrence.describe();
      tally = startTally(key, finding);
      if (tally == null) {
        if (occurrence.evidence != null) {
          evidence.put(finding.call(), occurrence.evidence);
        }
        onFirstOccurrence.accept(finding);
        return Disposition.NEW;
      }
    }
    // An event counts once however many ranges it conflicts in; but each leaked object counts.
    if (tally.countedLine != occurrence.call.line() || occurrence.kind == FindingKind.LEAK) {
      tally.countedLine = occurrence.call.line();
      tally.count += occurrence.times;
    }
    return Disposition.REPEAT;
  }

  /** Whether a rule matches an occurrence, by its buffer's label or by its id. */
  public boolean isSuppressed(Occurrence occurrence) {
    return matches(occurrence, occurrence.buffer)
        || (occurrence.labelledId != null && matches(occurrence, occurrence.labelledId));
  }

  private boolean matches(Occurrence occurrence, @Nullable String buffer) {
    return suppressions.matches(occurrence.kind, occurrence.call, occurrence.other, buffer);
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

  /** The operators that findings are about, by each finding's call. */
  public Map<Call, OperatorChecks.Evidence> evidence() {
    return evidence;
  }

  /** How many occurrences were suppressed. */
  public long suppressed() {
    return suppressed;
  }

  /** The findings, in the order of their lines. */
  public List<Finding> toList() {
    var findings = new ArrayList<Finding>(tallies.size());
    tallies.values().forEach(tally -> findings.add(tally.total()));
    overflows.forEach(tally -> findings.add(tally.total()));
    findings.sort(Comparator.comparingLong(finding -> finding.call().line()));
    return findings;
  }
}
