package dev.weir.report;

import dev.weir.base.json.JsonWriter;
import dev.weir.base.text.Units;
import dev.weir.diff.message.DiffMessages;
import dev.weir.diff.result.Difference;
import dev.weir.results.check.FindingsJson;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.run.ExitStatus;
import dev.weir.results.shake.ResultChange;
import dev.weir.results.shake.ReversibleFindings;
import dev.weir.results.shake.ShakeResult;
import dev.weir.results.shake.ShakenRun;
import dev.weir.sanitizer.Finding;
import dev.weir.trace.Severity;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Prints the result of a shake as text or JSON. {@code docs/guides/shake.md} lists the fields. */
public record ShakeReport(ShakeResult result, SourceLocator sources) {
  private static final int MAX_RACES = 3;
  private static final int MAX_WARNINGS = 12;
  private static final int SHOWN_CHARS = 160;

  /** Why there is no verdict, a line at a time. */
  public List<String> whyStopped() throws IOException {
    ShakenRun stopped = Objects.requireNonNull(result.stopped());
    ExitStatus exit = stopped.exitStatus();
    var lines = new ArrayList<String>();
    lines.add(
        "no verdict: "
            + (stopped.seed() == 0 ? "in program order, " : "with seed " + stopped.seed() + ", ")
            + exit.describe().getFirst());
    if (exit.ranks() == null && exit.reason() != ExitStatus.Reason.INTERRUPTED) {
      stopped.stderrTail().forEach(line -> lines.add("  | " + line));
    } else {
      lines.addAll(exit.describe().subList(1, exit.describe().size()));
    }
    if (exit.reason() == ExitStatus.Reason.TIMED_OUT) {
      lines.add("a shaken program is slower; --timeout gives it longer");
    } else if (exit.reason() == ExitStatus.Reason.DEADLOCKED) {
      lines.add("`weir check " + stopped.folder() + "` shows who waits for whom");
    }
    return lines;
  }

  /** Whether a stable verdict comes with a finding or a warning. */
  public boolean hasFindingsOrWarnings() {
    return !warnings().isEmpty() || !findingsOf(result.programOrder()).isEmpty();
  }

  /** The verdict and what changed, as plain lines. */
  public List<String> summary() {
    var lines = new ArrayList<>(List.of(headline()));
    if (result.counterexample() != null) {
      lines.addAll(details(result.counterexample().change()));
    }
    return lines;
  }

  /** Prints it. */
  public void text(Terminal terminal, PrintStream out) {
    ShakeResult.Counterexample counterexample = result.counterexample();
    out.println(counterexample == null ? terminal.good(headline()) : terminal.error(headline()));
    var finding = new FindingText(terminal, sources);
    if (counterexample == null) {
      List<MergedFinding> harmless = mergedContaining(result.reversed());
      if (!harmless.isEmpty()) {
        out.println(
            "\nReversing %s changed nothing that was compared. %s still unordered. Printing more results, or on Weir's runtime --dump-kernels, compares more.\n"
                .formatted(
                    Units.count(harmless.size(), "race"),
                    harmless.size() == 1 ? "It is" : "They are"));
        harmless.stream().limit(MAX_RACES).forEach(race -> out.println(finding.render(race)));
      }
    } else {
      details(counterexample.change()).forEach(line -> out.println("  " + Terminal.escape(line)));
      List<MergedFinding> suspects = mergedContaining(counterexample.suspects());
      out.println(
          suspects.isEmpty()
              ? "\nNo reported race explains it. Look for what the sanitizer cannot see: the host using memory before a transfer is done, or a kernel's marks being wrong. If it is only a timing, --ignore leaves it out.\n"
              : suspects.size() == 1
                  ? "\nThat schedule reverses this race:\n"
                  : "\nThat schedule reverses " + suspects.size() + " races:\n");
      suspects.stream().limit(MAX_RACES).forEach(race -> out.println(finding.render(race)));
    }
    result.setAside().forEach(note -> out.println(Terminal.escape("note: " + note)));
    List<String> warnings = warnings();
    warnings.stream()
        .limit(MAX_WARNINGS)
        .forEach(each -> out.println(terminal.warning("warning") + ": " + Terminal.escape(each)));
    if (warnings.size() > MAX_WARNINGS) {
      out.println(
          "... and "
              + Units.count(warnings.size() - MAX_WARNINGS, "more warning")
              + ", which shake.json lists");
    }
    if (counterexample != null) {
      out.println(
          counterexample.reproducible()
              ? "weir: replay it with " + terminal.strong("--seed " + counterexample.run().seed())
              : "weir: --seed "
                  + counterexample.run().seed()
                  + " does not change it every time; the program's threads or processes may decide too");
    }
  }

  /** Writes one line of JSON. */
  public void json(OutputStream out) {
    ShakeResult.Counterexample counterexample = result.counterexample();
    List<Finding> suspects = counterexample == null ? List.of() : counterexample.suspects();
    var findings = new ArrayList<>(mergedContaining(suspects));
    int explaining = findings.size();
    findingsOf(result.programOrder()).stream()
        .filter(each -> !findings.contains(each))
        .toList()
        .forEach(findings::add);
    List<MergedFinding> reversed = mergedContaining(result.reversed());
    JsonWriter.write(
        new JsonWriter.Members()
            .put("verdict", counterexample == null ? "stable" : "unstable")
            .put("runs", result.schedules())
            .put("executions", result.executions())
            .put("seed", counterexample == null ? null : counterexample.run().seed())
            .put("replays", counterexample == null ? null : counterexample.reproducible())
            .put("first", counterexample == null ? null : fieldsOf(counterexample.change()))
            .put(
                "findings",
                IntStream.range(0, findings.size())
                    .mapToObj(
                        i ->
                            FindingsJson.fieldsOf(
                                    findings.get(i).finding(), findings.get(i).trace())
                                .put("behind", i < explaining)
                                .put(
                                    "reversed",
                                    i < explaining || reversed.contains(findings.get(i))))
                    .toList())
            .put("set_aside", result.setAside())
            .put("warnings", warnings()),
        out);
  }

  private String headline() {
    ShakeResult.Counterexample counterexample = result.counterexample();
    if (counterexample == null) {
      return "stable: "
          + Units.count(result.schedules(), "schedule")
          + " gave what program order gives";
    }
    return "unstable: seed "
        + counterexample.run().seed()
        + " changes "
        + switch (counterexample.change()) {
          case ResultChange.TensorChange(Difference difference) -> DiffMessages.subject(difference);
          case ResultChange.OutputChange line ->
              "line "
                  + line.number()
                  + " of the output"
                  + (result.ranks() > 1 ? " of rank " + line.rank() : "");
          case ResultChange.ExitChange _ -> "how the program ends";
        };
  }

  private List<String> details(ResultChange change) {
    return switch (change) {
      case ResultChange.TensorChange(Difference difference) -> {
        var lines = new ArrayList<>(DiffMessages.details(difference));
        if (difference.verdict().agrees()) {
          lines.add("it differs only by round-off, which program order does not");
        }
        DiffMessages.origins(difference).forEach(position -> lines.add(position.toString()));
        yield lines;
      }
      case ResultChange.OutputChange line -> lineDetails(line);
      case ResultChange.ExitChange(ExitStatus expected, ExitStatus actual) ->
          sideBySide(describe(expected), describe(actual));
    };
  }

  private static List<String> lineDetails(ResultChange.OutputChange line) {
    String expected = line.expected();
    String actual = line.actual();
    int same =
        expected == null || actual == null
            ? 0
            : Arrays.mismatch(expected.toCharArray(), actual.toCharArray());
    var lines = new ArrayList<>(sideBySide(around(expected, same), around(actual, same)));
    if (same < 0) {
      String one = Objects.requireNonNull(line.expectedBytes());
      String other = Objects.requireNonNull(line.actualBytes());
      int at = Math.max(0, Arrays.mismatch(one.toCharArray(), other.toCharArray()));
      lines.add("byte %s is %s against %s".formatted(at + 1, byteAt(one, at), byteAt(other, at)));
    }
    return lines;
  }

  private static String byteAt(String bytes, int at) {
    return at < bytes.length() ? "0x%02x".formatted((int) bytes.charAt(at)) : "missing";
  }

  private static List<String> sideBySide(String expected, String actual) {
    return List.of("in program order:  " + expected, "shaken:            " + actual);
  }

  private static String describe(ExitStatus exit) {
    return exit.succeeded() ? "exit code 0" : exit.describe().getFirst();
  }

  /** A long line is shown where it diverges from the other. */
  private static String around(@Nullable String line, int position) {
    if (line == null) {
      return "(no such line)";
    }
    int from =
        position > SHOWN_CHARS / 2 && line.length() > SHOWN_CHARS ? position - SHOWN_CHARS / 2 : 0;
    int to = Math.min(line.length(), from + SHOWN_CHARS);
    return (from > 0 ? "..." : "") + line.substring(from, to) + (to < line.length() ? "..." : "");
  }

  private static Object fieldsOf(ResultChange change) {
    var fields = new JsonWriter.Members();
    return switch (change) {
      case ResultChange.TensorChange(Difference difference) -> {
        fields.put("kind", "tensor");
        DiffExport.fieldsOf(difference).forEach(fields::put);
        yield fields;
      }
      case ResultChange.OutputChange line ->
          fields
              .put("kind", "output")
              .put("name", "stdout")
              .put("rank", line.rank())
              .put("line", line.number())
              .put("expected", line.expected())
              .put("actual", line.actual());
      case ResultChange.ExitChange(ExitStatus expected, ExitStatus actual) ->
          fields
              .put("kind", "exit")
              .put("name", "exit code")
              .put("expected", expected.exitCode())
              .put("actual", actual.exitCode())
              .put("status", actual.reason().toString());
    };
  }

  private List<String> warnings() {
    var warnings = new ArrayList<>(result.warnings());
    ExitStatus exit = result.programOrder().exitStatus();
    if (!exit.succeeded()) {
      warnings.addFirst("in program order too, " + exit.describe().getFirst());
    }
    for (Severity severity : Severity.values()) {
      long others =
          findingsOf(result.programOrder()).stream()
              .filter(
                  each ->
                      each.finding().severity() == severity
                          && !ReversibleFindings.includes(each.finding()))
              .count();
      if (others > 0) {
        warnings.add(
            "program order has "
                + Units.count(others, severity.toString())
                + " besides races, which report.html shows");
      }
    }
    return warnings;
  }

  /** The merged findings that contain these, from program order where that has them. */
  private List<MergedFinding> mergedContaining(List<Finding> findings) {
    var all = new ArrayList<>(findingsOf(result.programOrder()));
    if (result.counterexample() != null) {
      all.addAll(findingsOf(result.counterexample().run()));
    }
    return findings.stream()
        .flatMap(finding -> all.stream().filter(each -> each.all().contains(finding)).limit(1))
        .distinct()
        .toList();
  }

  private static List<MergedFinding> findingsOf(ShakenRun run) {
    return MergedFinding.of(run.outcome().traces());
  }
}
