package dev.weir.report;

import dev.weir.results.check.CheckedTrace;
import dev.weir.results.run.StoredRun;
import dev.weir.run.RunSession;
import dev.weir.trace.Severity;
import java.util.LinkedHashSet;
import java.util.List;

/**
 * All that one command found.
 *
 * @param warnings about the command as a whole, such as that no event arrived
 * @param unreadable why each trace that could not be checked to its end could not
 * @param failures how each program that did not end well did end
 */
public record Report(
    List<CheckedTrace> traces,
    List<String> warnings,
    List<String> unreadable,
    List<String> failures) {
  /** Copies the lists, and adds a warning for each trace in which an error may have been missed. */
  public Report {
    traces = List.copyOf(traces);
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
  }

  /** One with no program that failed. */
  public Report(List<CheckedTrace> traces, List<String> warnings, List<String> unreadable) {
    this(traces, warnings, unreadable, List.of());
  }

  /** That of a run which has just ended. */
  public static Report of(RunSession.Outcome outcome) {
    return of(outcome, "");
  }

  /** The same for one rank of many, whose warnings say whose they are. */
  public static Report of(RunSession.Outcome outcome, String who) {
    return new Report(
        outcome.traces(),
        outcome.warnings().stream().map(warning -> who + warning).toList(),
        outcome.unreadable(),
        outcome.exitStatus().describe().stream().limit(1).toList());
  }

  /** That of a run directory. */
  public static Report of(StoredRun run) {
    return new Report(
        run.traces(), run.warnings(), run.unreadable(), run.failure().stream().toList());
  }

  /** All that several have. */
  public static Report joining(List<Report> reports) {
    return new Report(
        reports.stream().flatMap(each -> each.traces.stream()).toList(),
        reports.stream().flatMap(each -> each.warnings.stream()).toList(),
        reports.stream().flatMap(each -> each.unreadable.stream()).toList(),
        reports.stream().flatMap(each -> each.failures.stream()).toList());
  }

  /** Whether a program did not end well. */
  public boolean failed() {
    return !failures.isEmpty();
  }

  /** How many findings have this severity; for warnings, with the command's own. */
  public int count(Severity severity) {
    int count = severity == Severity.WARNING ? warnings.size() : 0;
    for (CheckedTrace trace : traces) {
      count += trace.verdict().count(severity);
    }
    return count;
  }
}
