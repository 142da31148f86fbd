package dev.weir.results.check;

import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Verdict;
import dev.weir.sanitizer.collective.CollectiveMatcher;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.collective.result.CollectiveFinding;
import dev.weir.sanitizer.collective.result.CollectiveResults;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/**
 * Matches the collectives of one run, or of one set of traces. The {@link TraceCheck}s that it
 * starts, from any threads, feed its matcher. When they have all ended, {@link #addTo} joins the
 * matcher's findings to theirs.
 */
public final class CollectiveCheck {
  private final SuppressionSet suppressions;
  private final CollectiveMatcher matcher;

  /** Prepares to match stored traces, which may be read one after another. */
  public CollectiveCheck(SuppressionSet suppressions) {
    this.suppressions = suppressions;
    matcher = CollectiveMatcher.stored(suppressions.rules());
  }

  /** Prepares to match a running job, and to pass on each mismatch when it first occurs. */
  public CollectiveCheck(SuppressionSet suppressions, Consumer<Finding> onFirstOccurrence) {
    this.suppressions = suppressions;
    matcher =
        CollectiveMatcher.live(
            suppressions.rules(), found -> onFirstOccurrence.accept(found.finding()));
  }

  /** The matcher, which can say while the job runs whether it hangs. */
  public CollectiveMatcher matcher() {
    return matcher;
  }

  /** Starts the check of one of the traces, which messages call {@code name}. */
  public TraceCheck start(String name, Consumer<Finding> onFirstOccurrence) {
    return new TraceCheck(name, suppressions, onFirstOccurrence, matcher.open(name));
  }

  /** Checks a whole file as one of the traces. */
  public TraceCheck check(Path file) {
    return check(file, suppressions);
  }

  /** The same, with other rules for the findings that concern that trace alone. */
  public TraceCheck check(Path file, SuppressionSet ownRules) {
    String name = file.toString();
    return new TraceCheck(name, ownRules, _ -> {}, matcher.open(name)).readFile(file);
  }

  /** Ends the matching. Returns the results, with each finding added to the trace of its call. */
  public CheckResults addTo(CheckResults results) {
    CollectiveResults matched = matcher.finish();
    var byTrace = new LinkedHashMap<String, Map<Finding, CollectiveEvidence>>();
    for (CollectiveFinding found : matched.findings()) {
      byTrace
          .computeIfAbsent(found.trace(), _ -> new LinkedHashMap<>())
          .put(found.finding(), found.evidence());
    }
    // What was suppressed belongs to no one trace, so the first rank's counts it.
    String first = matched.ranks().isEmpty() ? null : matched.ranks().getFirst().trace();
    if (first != null && matched.suppressed() > 0) {
      byTrace.putIfAbsent(first, Map.of());
    }
    var traces = new ArrayList<>(results.traces());
    byTrace.forEach(
        (file, findings) -> {
          int index = indexOf(file, traces);
          long suppressed = file.equals(first) ? matched.suppressed() : 0;
          traces.set(index, traces.get(index).withMatch(findings, suppressed, suppressions));
        });
    var summaries = new ArrayList<>(results.collectives());
    if (!matched.ranks().isEmpty()) {
      summaries.add(new CollectiveSummary(matched.coverage(), matched.ranks(), matched.lanes()));
    }
    return results.withCollectives(traces, summaries);
  }

  /** Adds an entry for a trace whose own check left none, so that no finding is lost with it. */
  @SuppressWarnings("NullAway") // It misses that a header may be null, in a compiled record.
  private static int indexOf(String file, List<CheckedTrace> traces) {
    for (int index = 0; index < traces.size(); index++) {
      if (traces.get(index).file().equals(file)) {
        return index;
      }
    }
    var nothing = new Verdict(null, 0, false, List.of(), 0, List.of(), 0);
    traces.add(new CheckedTrace(file, null, nothing).partlyStored());
    return traces.size() - 1;
  }
}
