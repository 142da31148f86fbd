package dev.weir.report;

import static dev.weir.report.Terminal.safe;

import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.MergedFinding;
import dev.weir.trace.Severity;
import java.io.PrintStream;
import java.util.List;
import java.util.function.Function;
import java.util.function.Predicate;

/** A report for people: errors, then warnings, then notes, then a line that sums them up. */
public final class TextReport {
  /** The most findings of each severity that are spelled out. JSON lists the rest. */
  public static final int MAX_SHOWN = 100;

  private final Terminal terminal;
  private final Function<CheckedTrace, SourceLocator> sources;

  /** Quotes each trace's source lines from wherever {@code sources} says that they are. */
  public TextReport(Terminal terminal, Function<CheckedTrace, SourceLocator> sources) {
    this.terminal = terminal;
    this.sources = sources;
  }

  /** Prints it. Why a trace was unreadable is left to the caller, for standard error. */
  public void print(Report report, PrintStream out) {
    print(report, MergedFinding.of(report.traces()), _ -> true, out);
  }

  /**
   * The same with the report's findings as other ranks have them too, of which it spells out some.
   */
  public void print(
      Report report,
      List<MergedFinding> findings,
      Predicate<MergedFinding> chosen,
      PrintStream out) {
    List<MergedFinding> shown = findings.stream().filter(chosen).toList();
    for (Severity severity : List.of(Severity.ERROR, Severity.WARNING)) {
      printFindings(shown, severity, out);
    }
    for (String warning : report.warnings()) {
      out.println(terminal.warning("warning") + ": " + safe(warning));
    }
    for (CheckedTrace trace : report.traces()) {
      notes(trace).forEach(note -> out.println(safe(note)));
    }
    out.println(
        "weir: "
            + summary(terminal, report, findings)
            + (shown.size() < findings.size()
                ? "; another rank shows " + (findings.size() - shown.size()) + " of them"
                : ""));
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
              + counted(seen - MAX_SHOWN, "more " + severity)
              + ", which the JSON report lists\n");
    }
  }

  /** A line for each kernel that was running when a trace ended. */
  public static List<String> notes(CheckedTrace trace) {
    return trace.verdict().interrupted().stream()
        .map(
            kernel ->
                "note: %s%s ends while kernel `%s` (%s) is running%s"
                    .formatted(
                        FindingText.process(trace),
                        trace.file(),
                        kernel.name(),
                        FindingText.places(kernel),
                        kernel.stream() == null ? "" : " on stream " + kernel.stream()))
        .toList();
  }

  /** Such as {@code 1 error, 0 warnings in 5 events}. */
  public static String summary(Terminal terminal, Report report, List<MergedFinding> findings) {
    long events = 0;
    long suppressed = 0;
    for (CheckedTrace trace : report.traces()) {
      events += trace.verdict().events();
      suppressed += trace.verdict().suppressed();
    }
    boolean warned = !findings.isEmpty() || !report.warnings().isEmpty();
    String counts = counts(report, findings);
    String verdict;
    if (errorsIn(findings) > 0) {
      verdict = terminal.error(counts);
    } else {
      verdict =
          warned || !report.unreadable().isEmpty() || report.failed()
              ? terminal.warning(counts)
              : terminal.good("no findings");
    }
    return verdict
        + " in "
        + counted(events, "event")
        + (report.traces().size() > 1 ? " from " + report.traces().size() + " traces" : "")
        + (suppressed > 0 ? "; " + suppressed + " suppressed" : "")
        + (report.unreadable().isEmpty()
            ? ""
            : "; " + counted(report.unreadable().size(), "trace") + " not wholly checked")
        + (report.failed() ? "; the program did not end well" : "");
  }

  /** Such as {@code 1 error, 0 warnings}, where each bug counts once. */
  public static String counts(Report report, List<MergedFinding> findings) {
    long errors = errorsIn(findings);
    return counted(errors, "error")
        + ", "
        + counted(findings.size() + report.warnings().size() - errors, "warning");
  }

  private static long errorsIn(List<MergedFinding> findings) {
    return findings.stream().filter(each -> each.finding().severity() == Severity.ERROR).count();
  }

  static String counted(long count, String noun) {
    return count + " " + noun + (count == 1 ? "" : "s");
  }
}
