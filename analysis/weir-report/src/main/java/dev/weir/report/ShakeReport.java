package dev.weir.report;

import dev.weir.base.json.JsonWriter;
import dev.weir.diff.compare.DiffMessages;
import dev.weir.diff.compare.Difference;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.run.ExitStatus;
import dev.weir.run.shake.Change;
import dev.weir.run.shake.ScheduleSearch;
import dev.weir.run.shake.ShakeResult;
import dev.weir.run.shake.Trial;
import dev.weir.sanitizer.Finding;
import dev.weir.trace.Severity;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What came of a shake, for people and for programs; {@code docs/guides/shake.md} lists the fields.
 */
public record ShakeReport(ShakeResult shaken, SourceLocator sources) {
  private static final int MOST_RACES = 3;
  private static final int MOST_WARNINGS = 12;
  private static final int SHOWN_CHARS = 160;

  /** Why there is no verdict, a line at a time. */
  public List<String> whyStopped() throws IOException {
    Trial stopped = Objects.requireNonNull(shaken.stopped());
    ExitStatus ending = stopped.outcome().exitStatus();
    var lines = new ArrayList<String>();
    lines.add(
        "no verdict: "
            + (stopped.seed() == 0 ? "in program order, " : "with seed " + stopped.seed() + ", ")
            + ending.describe().getFirst());
    if (ending.ranks() == null && ending.reason() != ExitStatus.Reason.INTERRUPTED) {
      stopped.lastWords().forEach(line -> lines.add("  | " + line));
    } else {
      lines.addAll(ending.describe().subList(1, ending.describe().size()));
    }
    if (ending.reason() == ExitStatus.Reason.TIMED_OUT) {
      lines.add("a shaken program is slower; --timeout gives it longer");
    }
    return lines;
  }

  /** Whether a stable verdict comes with a finding or a warning. */
  public boolean hasDoubts() {
    return !warnings().isEmpty() || !folded(shaken.inOrder()).isEmpty();
  }

  /** The verdict and what changed, as plain lines. */
  public List<String> summary() {
    var lines = new ArrayList<>(List.of(headline()));
    if (shaken.proof() != null) {
      lines.addAll(details(shaken.proof().change()));
    }
    return lines;
  }

  /** Prints it. */
  public void text(Terminal terminal, PrintStream out) {
    ShakeResult.Proof proof = shaken.proof();
    out.println(proof == null ? terminal.good(headline()) : terminal.error(headline()));
    var finding = new FindingText(terminal, sources);
    if (proof == null) {
      List<MergedFinding> idle = among(shaken.reversed());
      if (!idle.isEmpty()) {
        out.println(
            "\nReversing %s changed nothing that was compared. %s still unordered. Printing more results, or on Weir's runtime --dump-kernels, compares more.\n"
                .formatted(
                    TextReport.counted(idle.size(), "race"),
                    idle.size() == 1 ? "It is" : "They are"));
        idle.stream().limit(MOST_RACES).forEach(race -> out.println(finding.render(race)));
      }
    } else {
      details(proof.change()).forEach(line -> out.println("  " + Terminal.safe(line)));
      List<MergedFinding> behind = among(proof.behind());
      out.println(
          behind.isEmpty()
              ? "\nNo reported race explains it. Look for what the sanitizer cannot see: the host using memory before a transfer is done, or a kernel's marks being wrong. If it is only a timing, --ignore leaves it out.\n"
              : behind.size() == 1
                  ? "\nThat schedule reverses this race:\n"
                  : "\nThat schedule reverses " + behind.size() + " races:\n");
      behind.stream().limit(MOST_RACES).forEach(race -> out.println(finding.render(race)));
    }
    shaken.setAside().forEach(note -> out.println(Terminal.safe("note: " + note)));
    List<String> warnings = warnings();
    warnings.stream()
        .limit(MOST_WARNINGS)
        .forEach(each -> out.println(terminal.warning("warning") + ": " + Terminal.safe(each)));
    if (warnings.size() > MOST_WARNINGS) {
      out.println(
          "... and "
              + TextReport.counted(warnings.size() - MOST_WARNINGS, "more warning")
              + ", which shake.json lists");
    }
    if (proof != null) {
      out.println(
          proof.replays()
              ? "weir: replay it with " + terminal.strong("--seed " + proof.trial().seed())
              : "weir: --seed "
                  + proof.trial().seed()
                  + " does not change it every time; the program's threads or processes may decide too");
    }
  }

  /** Writes one line of JSON. */
  public void json(OutputStream out) {
    ShakeResult.Proof proof = shaken.proof();
    List<Finding> behind = proof == null ? List.of() : proof.behind();
    var findings = new ArrayList<>(among(behind));
    int explaining = findings.size();
    folded(shaken.inOrder()).stream()
        .filter(each -> !findings.contains(each))
        .toList()
        .forEach(findings::add);
    List<MergedFinding> reversed = among(shaken.reversed());
    JsonWriter.write(
        new JsonWriter.Members()
            .put("verdict", proof == null ? "stable" : "unstable")
            .put("runs", shaken.schedules())
            .put("executions", shaken.executions())
            .put("seed", proof == null ? null : proof.trial().seed())
            .put("replays", proof == null ? null : proof.replays())
            .put("first", proof == null ? null : fieldsOf(proof.change()))
            .put(
                "findings",
                IntStream.range(0, findings.size())
                    .mapToObj(
                        i ->
                            JsonReport.fieldsOf(findings.get(i).finding(), findings.get(i).trace())
                                .put("behind", i < explaining)
                                .put(
                                    "reversed",
                                    i < explaining || reversed.contains(findings.get(i))))
                    .toList())
            .put("set_aside", shaken.setAside())
            .put("warnings", warnings()),
        out);
  }

  private String headline() {
    ShakeResult.Proof proof = shaken.proof();
    if (proof == null) {
      return "stable: "
          + TextReport.counted(shaken.schedules(), "schedule")
          + " gave what program order gives";
    }
    return "unstable: seed "
        + proof.trial().seed()
        + " changes "
        + switch (proof.change()) {
          case Change.Tensor(Difference difference) -> DiffMessages.subject(difference);
          case Change.Line line ->
              "line "
                  + line.number()
                  + " of the output"
                  + (hasRanks() ? " of rank " + line.rank() : "");
          case Change.Exit _ -> "how the program ends";
        };
  }

  private boolean hasRanks() {
    return Files.exists(shaken.inOrder().folder().resolve("rank1").resolve("stdout.log"));
  }

  private List<String> details(Change change) {
    return switch (change) {
      case Change.Tensor(Difference difference) -> {
        var lines = new ArrayList<>(DiffMessages.details(difference));
        if (difference.verdict().agrees()) {
          lines.add("it differs only by round-off, which program order does not");
        }
        DiffMessages.places(difference).forEach(place -> lines.add(place.toString()));
        yield lines;
      }
      case Change.Line line -> lineDetails(line);
      case Change.Exit(ExitStatus expected, ExitStatus actual) ->
          sides(spell(expected), spell(actual));
    };
  }

  private static List<String> lineDetails(Change.Line line) {
    String expected = line.expected();
    String actual = line.actual();
    int same =
        expected == null || actual == null
            ? 0
            : Arrays.mismatch(expected.toCharArray(), actual.toCharArray());
    var lines = new ArrayList<>(sides(around(expected, same), around(actual, same)));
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

  private static List<String> sides(String expected, String actual) {
    return List.of("in program order:  " + expected, "shaken:            " + actual);
  }

  private static String spell(ExitStatus ending) {
    return ending.succeeded() ? "exit code 0" : ending.describe().getFirst();
  }

  /** A long line is shown where it parts from the other. */
  private static String around(@Nullable String line, int place) {
    if (line == null) {
      return "(no such line)";
    }
    int from = place > SHOWN_CHARS / 2 && line.length() > SHOWN_CHARS ? place - SHOWN_CHARS / 2 : 0;
    int to = Math.min(line.length(), from + SHOWN_CHARS);
    return (from > 0 ? "..." : "") + line.substring(from, to) + (to < line.length() ? "..." : "");
  }

  private static Object fieldsOf(Change change) {
    var fields = new JsonWriter.Members();
    return switch (change) {
      case Change.Tensor(Difference difference) -> {
        fields.put("kind", "tensor");
        DiffExport.fieldsOf(difference).forEach(fields::put);
        yield fields;
      }
      case Change.Line line ->
          fields
              .put("kind", "output")
              .put("name", "stdout")
              .put("rank", line.rank())
              .put("line", line.number())
              .put("expected", line.expected())
              .put("actual", line.actual());
      case Change.Exit(ExitStatus expected, ExitStatus actual) ->
          fields
              .put("kind", "exit")
              .put("name", "exit code")
              .put("expected", expected.exitCode())
              .put("actual", actual.exitCode())
              .put("status", actual.reason().toString());
    };
  }

  private List<String> warnings() {
    var warnings = new ArrayList<>(shaken.warnings());
    ExitStatus ending = shaken.inOrder().outcome().exitStatus();
    if (!ending.succeeded()) {
      warnings.addFirst("in program order too, " + ending.describe().getFirst());
    }
    for (Severity severity : Severity.values()) {
      long others =
          folded(shaken.inOrder()).stream()
              .filter(
                  each ->
                      each.finding().severity() == severity
                          && !ScheduleSearch.canReverse(each.finding()))
              .count();
      if (others > 0) {
        warnings.add(
            "program order has "
                + TextReport.counted(others, severity.toString())
                + " besides races, which report.html shows");
      }
    }
    return warnings;
  }

  /** These findings, each with the trace that has it, from program order where that does. */
  private List<MergedFinding> among(List<Finding> findings) {
    var all = new ArrayList<>(folded(shaken.inOrder()));
    if (shaken.proof() != null) {
      all.addAll(folded(shaken.proof().trial()));
    }
    return findings.stream()
        .flatMap(finding -> all.stream().filter(each -> each.all().contains(finding)).limit(1))
        .distinct()
        .toList();
  }

  private static List<MergedFinding> folded(Trial trial) {
    return MergedFinding.of(trial.outcome().traces());
  }
}
