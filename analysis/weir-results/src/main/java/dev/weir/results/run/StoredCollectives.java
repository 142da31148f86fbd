package dev.weir.results.run;

import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.CollectiveCheck;
import dev.weir.results.check.CollectiveSummary;
import dev.weir.results.check.SuppressionSet;
import dev.weir.results.check.TraceCheck;
import dev.weir.sanitizer.Finding;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Matches the collectives of a stored run again. If the run matched them itself, and saw more of
 * some rank than the files still hold, then what it recorded stands instead.
 */
final class StoredCollectives {
  private final Map<String, CheckedTrace> recordedByFile = new HashMap<>();
  private final List<CollectiveSummary> recordedSummaries;
  private final SuppressionSet allRules;
  private final SuppressionSet furtherRules;
  private final CollectiveCheck fresh;

  /** The recorded traces with collectives that have not been read again in full. */
  private final Set<String> incomplete = new HashSet<>();

  /**
   * Starts from what the run recorded.
   *
   * @param allRules the run's own rules, and {@code furtherRules}
   */
  StoredCollectives(
      List<CheckedTrace> recorded,
      List<CollectiveSummary> recordedSummaries,
      SuppressionSet allRules,
      SuppressionSet furtherRules) {
    this.recordedSummaries = recordedSummaries;
    this.allRules = allRules;
    this.furtherRules = furtherRules;
    fresh = new CollectiveCheck(allRules);
    for (CheckedTrace trace : recorded) {
      recordedByFile.put(trace.file(), trace);
      if (trace.collectives().events() > 0) {
        incomplete.add(trace.file());
      }
    }
  }

  /** Checks one of the run's traces. */
  TraceCheck check(Path file, SuppressionSet ownRules) {
    return fresh.check(file, ownRules);
  }

  /** Notes that a trace's file held everything that the run saw of it. */
  void markWhole(CheckedTrace recorded) {
    incomplete.remove(recorded.file());
  }

  /** Matches the part of a trace that was stored, if the run recorded nothing better. */
  void addStoredPart(CheckedTrace recorded) {
    Path file = Path.of(recorded.file());
    if (recordedSummaries.isEmpty() && incomplete.contains(recorded.file()) && Files.exists(file)) {
      var _ = fresh.check(file);
    }
  }

  /** The traces, which have only their own findings, together with those of the matching. */
  CheckResults addTo(List<CheckedTrace> traces) {
    if (recordedSummaries.isEmpty() || incomplete.isEmpty()) {
      return fresh.addTo(new CheckResults(traces, List.of(), List.of()));
    }
    var matched = new ArrayList<CheckedTrace>();
    var warnings = new ArrayList<String>();
    for (CheckedTrace trace : traces) {
      CheckedTrace recorded = recordedByFile.get(trace.file());
      long matchedEvents = recorded == null ? 0 : recorded.collectives().events();
      if (trace.collectives().events() > matchedEvents) {
        warnings.add(
            trace.file()
                + " has collectives that the run did not match, and another rank's trace is no longer whole");
      }
      matched.add(recorded == null ? trace : withRecordedMatch(trace, recorded));
    }
    if (suppressesCauseOfUnmatchedCalls()) {
      warnings.add(
          "a suppressed finding may have left collectives unmatched, and the stored traces are not whole enough to tell; give the rule to `weir run`");
    }
    return CheckResults.ofWarnings(warnings).withCollectives(matched, recordedSummaries);
  }

  /** The matcher would have warned that it stopped at a suppressed finding. */
  private boolean suppressesCauseOfUnmatchedCalls() {
    return recordedSummaries.stream()
            .map(CollectiveSummary::coverage)
            .anyMatch(coverage -> coverage.unmatched() > 0 || !coverage.notes().isEmpty())
        && recordedByFile.values().stream()
            .flatMap(trace -> trace.collectives().findings().keySet().stream())
            .anyMatch(furtherRules::matchesFirstOccurrence);
  }

  private CheckedTrace withRecordedMatch(CheckedTrace trace, CheckedTrace recorded) {
    var kept = new LinkedHashMap<>(recorded.collectives().findings());
    long suppressed = recorded.collectives().suppressed();
    for (Finding finding : recorded.collectives().findings().keySet()) {
      if (furtherRules.matchesFirstOccurrence(finding)) {
        kept.remove(finding);
        suppressed += finding.count();
      }
    }
    return trace.withMatch(kept, suppressed, allRules);
  }
}
