package dev.weir.report;

import static dev.weir.report.Terminal.escape;

import dev.weir.base.text.Units;
import dev.weir.dump.format.NonFiniteTensors;
import dev.weir.results.check.CheckResults;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.load.RunResults;
import dev.weir.sanitizer.FindingKind;
import dev.weir.trace.Severity;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * Prints check results for people: errors, then warnings, then notes, then a line that sums them
 * up.
 */
public final class TextReport {
  /** The most findings of each severity that are printed in full. JSON lists the rest. */
  public static final int MAX_SHOWN = 100;

  private final Terminal terminal;
  private final Function<CheckedTrace, SourceLocator> sources;

  /** Quotes each trace's source lines with the locator that {@code sources} returns for it. */
  public TextReport(Terminal terminal, Function<CheckedTrace, SourceLocator> sources) {
    this.terminal = terminal;
    this.sources = sources;
  }

  /** Prints it. Why a trace was unreadable is left to the caller, for standard error. */
  public void print(RunResults results, PrintStream out) {
    CheckResults checks = results.checks();
    print(checks, RankLocations.of(results), MergedFinding.of(checks.traces()), _ -> true, out);
  }

  /**
   * The same, for findings that were merged with those of other ranks.
   *
   * @param chosen selects the findings to print in full; another rank prints the rest
   */
  public void print(
      CheckResults results,
      List<MergedFinding> findings,
      Predicate<MergedFinding> chosen,
      PrintStream out) {
    print(results, RankLocations.of(results), findings, chosen, out);
  }

  private void print(
      CheckResults results,
      List<String> rankLocations,
      List<MergedFinding> findings,
      Predicate<MergedFinding> chosen,
      PrintStream out) {
    rankLocations.forEach(line -> out.println("weir: " + escape(line)));
    List<MergedFinding> shown = findings.stream().filter(chosen).toList();
    for (Severity severity : List.of(Severity.ERROR, Severity.WARNING)) {
      printFindings(shown, severity, out);
    }
    for (String warning : RunWarnings.of(results)) {
      out.println(terminal.warning("warning") + ": " + escape(warning));
    }
    for (CheckedTrace trace : results.traces()) {
      interruptedKernels(trace).forEach(note -> out.println(escape(note)));
    }
    CollectiveText.notes(results).forEach(note -> out.println("note: " + escape(note)));
    PrecisionSummary.of(results).forEach(note -> out.println("note: " + escape(note)));
    NonFiniteTensors nonFinite = results.nonFiniteDumps();
    if (nonFinite != null) {
      out.println(escape(describe(nonFinite, findings)));
    }
    out.println(
        "weir: "
            + summary(terminal, results, findings)
            + (nonFinite == null
                ? ""
                : "; "
                    + terminal.warning(
                        "the dump holds "
                            + (nonFinite.elements().nan() > 0 ? "a NaN" : "an infinity")))
            + (shown.size() < findings.size()
                ? "; another rank shows " + (findings.size() - shown.size()) + " of them"
                : ""));
  }

  private static String describe(NonFiniteTensors nonFinite, List<MergedFinding> findings) {
    boolean explained =
        findings.stream().anyMatch(each -> each.finding().kind() == FindingKind.NON_FINITE);
    return "note: in the dump, "
        + nonFinite.describe()
        + (explained ? "" : "; --check-numerics finds the operator that makes it");
  }

  private void printFindings(List<MergedFinding> findings, Severity severity, PrintStream out) {
    int seen = 0;
    for (MergedFinding each : findings) {
      if (each.finding().severity() == severity && ++seen <= MAX_SHOWN) {
        out.println(new FindingText(terminal, sources.apply(each.trace())).render(each));
      }
    }
    if (seen > MAX_SHOWN) {
      out.println(
          "... and "
              + Units.count(seen - MAX_SHOWN, "more " + severity)
              + ", which the JSON report lists\n");
    }
  }

  /**
   * How the program failed, and in which kernels. No finding says that, and no report may hide it.
   */
  public static List<String> failures(CheckResults results) {
    var failures = new ArrayList<>(results.failures());
    results.traces().forEach(trace -> failures.addAll(interruptedKernels(trace)));
    return failures;
  }

  /** A line for each kernel that was running when a trace ended. */
  public static List<String> interruptedKernels(CheckedTrace trace) {
    return trace.verdict().interrupted().stream()
        .map(
            kernel ->
                "note: %s%s ends while kernel `%s` (%s) is running%s"
                    .formatted(
                        FindingText.processPrefix(trace),
                        trace.file(),
                        kernel.name(),
                        FindingText.callChain(kernel),
                        kernel.stream() == null ? "" : " on stream " + kernel.stream()))
        .toList();
  }

  /** Such as {@code 1 error, 0 warnings in 5 events}. */
  public static String summary(
      Terminal terminal, CheckResults results, List<MergedFinding> findings) {
    long events = 0;
    long suppressed = 0;
    for (CheckedTrace trace : results.traces()) {
      events += trace.verdict().events();
      suppressed += trace.verdict().suppressed();
    }
    long traces = results.traces().stream().filter(trace -> !trace.isDump()).count();
    boolean warned = !findings.isEmpty() || !results.warnings().isEmpty();
    String counts = counts(results, findings);
    String verdict;
    if (errorsIn(findings) > 0) {
      verdict = terminal.error(counts);
    } else {
      verdict =
          warned || !results.unreadable().isEmpty() || results.failed()
              ? terminal.warning(counts)
              : terminal.good("no findings");
    }
    return verdict
        + " in "
        + Units.count(events, "event")
        + (traces > 1 ? " from " + traces + " traces" : "")
        + coverage(results, findings)
        + (suppressed > 0 ? "; " + suppressed + " suppressed" : "")
        + (results.unreadable().isEmpty()
            ? ""
            : "; " + Units.count(results.unreadable().size(), "trace") + " not wholly checked")
        + (results.failed() ? "; the program did not end well" : "");
  }

  /** Beside an error in the collectives, a count of those that matched would only mislead. */
  private static String coverage(CheckResults results, List<MergedFinding> findings) {
    return errorsIn(
                findings.stream().filter(each -> each.collectiveEvidence().isPresent()).toList())
            > 0
        ? ""
        : CollectiveText.coverage(results.collectives()).map(text -> "; " + text).orElse("");
  }

  /** Such as {@code 1 error, 0 warnings}, where each bug counts once. */
  public static String counts(CheckResults results, List<MergedFinding> findings) {
    long errors = errorsIn(findings);
    return Units.count(errors, "error")
        + ", "
        + Units.count(findings.size() + results.warnings().size() - errors, "warning");
  }

  private static long errorsIn(List<MergedFinding> findings) {
    return findings.stream().filter(each -> each.finding().severity() == Severity.ERROR).count();
  }
}
