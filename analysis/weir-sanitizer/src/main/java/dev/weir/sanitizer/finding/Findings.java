package dev.weir.sanitizer.finding;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Suppressions;
import dev.weir.trace.Origin;
import dev.weir.trace.TraceEvent;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Collects the occurrences of faults in one trace. It drops the suppressed ones, and counts the
 * rest in the {@link FindingTallies} of the test that they occur in.
 */
public final class Findings {
  /** What {@link #add} did with an occurrence. */
  public enum Disposition {
    NEW,
    REPEAT,
    SUPPRESSED
  }

  /** What is current before a trace's first test, and after its end. */
  public static final TraceEvent.CurrentTest NO_TEST =
      new TraceEvent.CurrentTest(null, List.of(), Origin.NONE);

  private static final Comparator<Finding> BY_LINE =
      Comparator.comparingLong(finding -> finding.call().line());

  private final Suppressions suppressions;
  private final Consumer<Finding> onFirstOccurrence;
  private final Map<Call, OperatorChecks.Evidence> evidence = new HashMap<>();
  private final Map<@Nullable String, FindingTallies> byTest = new LinkedHashMap<>();
  private TraceEvent.CurrentTest currentTest = NO_TEST;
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
    if (findings.size() > FindingTallies.MAX_LISTED) {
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
    Finding first =
        byTest.computeIfAbsent(currentTest.name(), FindingTallies::new).count(occurrence);
    if (first == null) {
      return Disposition.REPEAT;
    }
    if (occurrence.evidence != null) {
      evidence.put(first.call(), occurrence.evidence);
    }
    onFirstOccurrence.accept(first);
    return Disposition.NEW;
  }

  /** Attributes later occurrences to a test, or to none, and suppresses the kinds it expects. */
  public void enterTest(TraceEvent.CurrentTest current) {
    currentTest = current;
  }

  /** The test that occurrences are attributed to. */
  public TraceEvent.CurrentTest currentTest() {
    return currentTest;
  }

  /** Removes the findings of a test, and returns them in the order of their lines. */
  public List<Finding> takeTest(String name) {
    FindingTallies taken = byTest.remove(name);
    return taken == null ? List.of() : taken.totals().sorted(BY_LINE).toList();
  }

  /** Whether its test expects an occurrence, or a rule matches it by its buffer's label or id. */
  public boolean isSuppressed(Occurrence occurrence) {
    return currentTest.expects().contains(occurrence.kind.toString())
        || matches(occurrence, occurrence.buffer)
        || (occurrence.labelledId != null && matches(occurrence, occurrence.labelledId));
  }

  private boolean matches(Occurrence occurrence, @Nullable String buffer) {
    return suppressions.matches(occurrence.kind, occurrence.call, occurrence.other, buffer);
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
    return byTest.values().stream().flatMap(FindingTallies::totals).sorted(BY_LINE).toList();
  }
}
