package dev.weir.results.check;

import dev.weir.dump.format.NonFiniteTensors;
import dev.weir.trace.Severity;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What checking some traces found, and what could not be checked.
 *
 * @param warnings about the run as a whole, such as that no event arrived
 * @param unreadable a message for each trace that could not be checked to its end
 * @param failures a message for each program that failed, timed out or was interrupted
 * @param nonFiniteDumps the dumped tensors that hold a NaN or an infinity, which are no finding
 * @param collectives one for each run or set of traces whose collectives were matched
 * @param stacks where the ranks were, if their job failed or was stopped
 */
public record CheckResults(
    List<CheckedTrace> traces,
    List<String> warnings,
    List<String> unreadable,
    List<String> failures,
    @Nullable NonFiniteTensors nonFiniteDumps,
    List<CollectiveSummary> collectives,
    List<RankStack> stacks) {
  /**
   * Copies the lists, and adds a warning for each trace in which an error may have been missed. A
   * NaN that one rank sent to others is kept only as that rank's finding.
   */
  public CheckResults {
    traces = ReceivedValues.withoutExplained(traces);
    var all = new LinkedHashSet<>(warnings);
    for (CheckedTrace trace : traces) {
      if (trace.verdict().forgottenAccesses() > 0) {
        all.add(
            trace.file()
                + " reuses memory where "
                + trace.verdict().forgottenAccesses()
                + " pending accesses to long-freed buffers had been dropped; a reuse-race with one would be missed");
      }
    }
    warnings = List.copyOf(all);
    unreadable = List.copyOf(unreadable);
    failures = List.copyOf(failures);
    stacks = List.copyOf(stacks);
    collectives = List.copyOf(collectives);
  }

  /** Results in which no collectives were matched. */
  public CheckResults(
      List<CheckedTrace> traces,
      List<String> warnings,
      List<String> unreadable,
      List<String> failures,
      @Nullable NonFiniteTensors nonFiniteDumps) {
    this(traces, warnings, unreadable, failures, nonFiniteDumps, List.of(), List.of());
  }

  /** Results that say nothing of a dump. */
  public CheckResults(
      List<CheckedTrace> traces,
      List<String> warnings,
      List<String> unreadable,
      List<String> failures) {
    this(traces, warnings, unreadable, failures, null);
  }

  /** Results in which no program failed. */
  public CheckResults(List<CheckedTrace> traces, List<String> warnings, List<String> unreadable) {
    this(traces, warnings, unreadable, List.of());
  }

  /** Results that consist of these warnings. */
  public static CheckResults ofWarnings(List<String> warnings) {
    return new CheckResults(List.of(), warnings, List.of());
  }

  /** Concatenates several results. */
  public static CheckResults combine(List<CheckResults> parts) {
    return new CheckResults(
        parts.stream().flatMap(each -> each.traces.stream()).toList(),
        parts.stream().flatMap(each -> each.warnings.stream()).toList(),
        parts.stream().flatMap(each -> each.unreadable.stream()).toList(),
        parts.stream().flatMap(each -> each.failures.stream()).toList(),
        parts.stream()
            .map(CheckResults::nonFiniteDumps)
            .filter(Objects::nonNull)
            .reduce(NonFiniteTensors::and)
            .orElse(null),
        parts.stream().flatMap(each -> each.collectives.stream()).toList(),
        parts.stream().flatMap(each -> each.stacks.stream()).toList());
  }

  /** A copy with these traces, and with what matching their collectives showed. */
  public CheckResults withCollectives(
      List<CheckedTrace> matched, List<CollectiveSummary> summaries) {
    return new CheckResults(
        matched, warnings, unreadable, failures, nonFiniteDumps, summaries, stacks);
  }

  /** Whether a program failed, timed out or was interrupted. */
  public boolean failed() {
    return !failures.isEmpty();
  }

  /** How many findings have this severity. The run's own warnings count as warnings. */
  public int count(Severity severity) {
    int count = severity == Severity.WARNING ? warnings.size() : 0;
    for (CheckedTrace trace : traces) {
      count += trace.verdict().count(severity);
    }
    return count;
  }
}
