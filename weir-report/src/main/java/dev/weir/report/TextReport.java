package dev.weir.report;

import static dev.weir.report.Terminal.safe;

import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.CheckedTrace;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.Verdict;
import dev.weir.trace.Severity;
import java.io.PrintStream;
import java.util.List;
import java.util.function.Function;

/** A report for people: errors, then warnings, then notes, then a line that sums them up. */
public final class TextReport {
  /** The most findings of each severity that are spelled out. JSON has them all. */
  public static final int MAX_SHOWN = 100;

  private final Terminal terminal;
  private final Function<CheckedTrace, Sources> sources;

  /** Quotes each trace's source lines from wherever {@code sources} says that they are. */
  public TextReport(Terminal terminal, Function<CheckedTrace, Sources> sources) {
    this.terminal = terminal;
    this.sources = sources;
  }

  /** Prints it. Why a trace was unreadable is left to the caller, for standard error. */
  public void print(Report report, PrintStream out) {
    for (Severity severity : List.of(Severity.ERROR, Severity.WARNING)) {
      printFindings(report.traces(), severity, out);
    }
    for (String warning : report.warnings()) {
      out.println(terminal.warning("warning") + ": " + safe(warning));
    }
    for (CheckedTrace trace : report.traces()) {
      printNotes(trace, out);
    }
    out.println(summary(report));
  }

  private void printFindings(List<CheckedTrace> traces, Severity severity, PrintStream out) {
    int seen = 0;
    for (CheckedTrace trace : traces) {
      for (Finding finding : trace.verdict().findings()) {
        if (finding.severity() == severity && ++seen <= MAX_SHOWN) {
          out.println(new FindingText(terminal, sources.apply(trace)).render(finding, trace));
        }
      }
    }
    if (seen > MAX_SHOWN) {
      out.println(
          "... and "
              + counted(seen - MAX_SHOWN, "more " + severity)
              + ", which the JSON report lists\n");
    }
  }

  private static void printNotes(CheckedTrace trace, PrintStream out) {
    Verdict verdict = trace.verdict();
    String note = "note: " + FindingText.process(trace) + trace.file() + " ";
    for (Call kernel : verdict.interrupted()) {
      String stream = kernel.stream() == null ? "" : " on stream " + kernel.stream();
      out.println(
          safe(
              note
                  + "ends while kernel `"
                  + kernel.name()
                  + "` ("
                  + FindingText.places(kernel)
                  + ") is running"
                  + stream));
    }
  }

  private String summary(Report report) {
    long events = 0;
    long suppressed = 0;
    for (CheckedTrace trace : report.traces()) {
      events += trace.verdict().events();
      suppressed += trace.verdict().suppressed();
    }
    int errors = report.count(Severity.ERROR);
    int warnings = report.count(Severity.WARNING);
    String counts = counted(errors, "error") + ", " + counted(warnings, "warning");
    String verdict;
    if (errors > 0) {
      verdict = terminal.error(counts);
    } else {
      verdict =
          warnings > 0 || !report.unreadable().isEmpty()
              ? terminal.warning(counts)
              : terminal.good("no findings");
    }
    return "weir: "
        + verdict
        + " in "
        + counted(events, "event")
        + (report.traces().size() > 1 ? " from " + report.traces().size() + " traces" : "")
        + (suppressed > 0 ? "; " + suppressed + " suppressed" : "")
        + (report.unreadable().isEmpty()
            ? ""
            : "; " + counted(report.unreadable().size(), "trace") + " not wholly checked");
  }

  static String counted(long count, String noun) {
    return count + " " + noun + (count == 1 ? "" : "s");
  }
}
