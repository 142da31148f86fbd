package dev.weir.report;

import static dev.weir.report.Terminal.escape;

import dev.weir.base.rank.RankFormat;
import dev.weir.base.text.Units;
import dev.weir.results.check.CheckedTrace;
import dev.weir.results.check.DriftCheck;
import dev.weir.results.check.MergedFinding;
import dev.weir.results.check.RankRoles;
import dev.weir.sanitizer.Call;
import dev.weir.sanitizer.Finding;
import dev.weir.sanitizer.collective.result.CollectiveEvidence;
import dev.weir.sanitizer.finding.OperatorChecks;
import dev.weir.sanitizer.numerics.RangeText;
import dev.weir.trace.Severity;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Formats one finding: what is wrong, both sides with their source, the allocation and the fix. */
public record FindingText(Terminal terminal, SourceLocator sources) {
  /** The most of a bug's other callers that are shown. */
  public static final int MAX_CALLERS = 10;

  static final int MAX_FRAMES = 8;

  private static final int MAX_NAMES = 5;
  private static final int MAX_RANGES = 16;
  private static final int MAX_CELL_CHARS = 200;

  private record CallRow(String action, String actor, String location, String source) {}

  String render(MergedFinding merged) {
    Finding finding = merged.finding();
    CheckedTrace trace = merged.trace();
    var text = new StringBuilder();
    String label = finding.severity() + "[" + finding.kind() + "]";
    text.append(
            finding.severity() == Severity.ERROR ? terminal.error(label) : terminal.warning(label))
        .append(terminal.strong(": " + finding.message()))
        .append('\n');

    Optional<CollectiveEvidence> sides = merged.collectiveEvidence();
    if (sides.isPresent()) {
      new SidesText(terminal, sources, !trace.collectives().snapshot()).append(sides.get(), text);
    } else if (!trace.collectives().snapshot()) {
      appendCalls(finding, text);
    }
    ranges(merged).forEach(line -> text.append("  ").append(escape(line)).append('\n'));

    Finding.Allocation allocation = finding.allocation();
    if (allocation != null && finding.buffer() != null) {
      text.append("  ")
          .append(cell(finding.buffer()))
          .append(" (")
          .append(Units.size(allocation.bytes()))
          .append(") was allocated at ")
          .append(terminal.location(location(allocation.call())))
          .append('\n');
    }
    if (finding.assumed()) {
      text.append("  assumed: the producer had to guess the range or the mode of an access\n");
    }
    if (finding.fix() != null) {
      text.append("  ")
          .append(terminal.good("fix"))
          .append(": ")
          .append(escape(finding.fix()))
          .append('\n');
    }
    if (merged.count() > 1) {
      text.append("  seen ").append(merged.count()).append(" times\n");
    }
    appendOthers(merged, text);
    if (merged.ranks().size() > 1 && !namesItsRanks(merged)) {
      text.append("  on ").append(RankFormat.format(merged.ranks())).append('\n');
    }
    return text.append("  ")
        .append(terminal.faint("in " + processPrefix(trace) + placeInTrace(merged)))
        .append('\n')
        .toString();
  }

  /** Whether a finding's sides already name every rank that has it. */
  public static boolean namesItsRanks(MergedFinding merged) {
    return merged
        .collectiveEvidence()
        .map(RankRoles::involved)
        .or(() -> merged.trace().drift(merged.finding()).map(DriftCheck.Evidence::ranks))
        .orElse(List.of())
        .equals(merged.ranks());
  }

  /** The file of a finding's trace, and its line there if it has one. */
  public static String placeInTrace(MergedFinding merged) {
    CheckedTrace trace = merged.trace();
    long line = merged.finding().call().line();
    return trace.file() + (trace.collectives().snapshot() || line == 0 ? "" : ":" + line);
  }

  /** A line for each input and output of the operator that a finding is about, if there is one. */
  public static List<String> ranges(MergedFinding merged) {
    return merged.evidence().map(OperatorChecks.Evidence::call).stream()
        .flatMap(
            call ->
                Stream.concat(
                    call.inputs().stream().map(range -> "input  " + RangeText.describe(range)),
                    call.outputs().stream().map(range -> "output " + RangeText.describe(range))))
        .limit(MAX_RANGES)
        .toList();
  }

  /** Such as {@code also with y, z}: the commands and buffers that a bug has besides its first. */
  public static Optional<String> otherNames(MergedFinding merged) {
    List<String> names = merged.otherNames();
    String listed =
        names.stream().limit(MAX_NAMES).map(FindingText::cell).collect(Collectors.joining(", "));
    return Optional.of("also with " + listed + (names.size() > MAX_NAMES ? " and others" : ""))
        .filter(_ -> !names.isEmpty());
  }

  /** A line for each of the first tests that have a bug, besides the one that its message names. */
  public static List<String> otherTests(MergedFinding merged) {
    List<String> tests = merged.otherTests();
    var lines = new ArrayList<String>();
    tests.stream().limit(MAX_CALLERS).forEach(test -> lines.add("also in test " + cell(test)));
    if (tests.size() > MAX_CALLERS) {
      lines.add("and in other tests; the JSON report lists them");
    }
    return lines;
  }

  private void appendOthers(MergedFinding merged, StringBuilder text) {
    List<String> callers = merged.otherCallers();
    appendTable(
        callers.stream()
            .limit(MAX_CALLERS)
            .map(frame -> new CallRow("also called from", "", cell(frame), source(frame)))
            .toList(),
        text);
    if (callers.size() > MAX_CALLERS) {
      text.append("  and from other lines; the JSON report lists more\n");
    }
    otherNames(merged).ifPresent(names -> text.append("  ").append(names).append('\n'));
    otherTests(merged).forEach(line -> text.append("  ").append(line).append('\n'));
  }

  /** Such as {@code rank 0, process 4242: }, or nothing where neither is known. */
  public static String processPrefix(CheckedTrace trace) {
    var parts = new ArrayList<String>();
    if (trace.rank() != null) {
      parts.add("rank " + trace.rank());
    }
    if (trace.pid() != null) {
      parts.add("process " + trace.pid());
    }
    return parts.isEmpty() ? "" : String.join(", ", parts) + ": ";
  }

  /** A call's innermost frame, or its line in the trace if it has no call stack. */
  public static String location(Call call) {
    if (!call.site().isEmpty()) {
      return cell(call.site().getFirst());
    }
    return call.firstLine() == call.line()
        ? "trace line " + call.line()
        : "one of trace lines " + call.firstLine() + " to " + call.line();
  }

  /** A call's location and its callers, on one line. */
  static String callChain(Call call) {
    return call.site().size() < 2
        ? location(call)
        : call.site().stream()
            .limit(MAX_FRAMES)
            .map(FindingText::cell)
            .collect(Collectors.joining(", from "));
  }

  private void appendCalls(Finding finding, StringBuilder text) {
    var rows = new ArrayList<CallRow>();
    addRows(finding.call(), rows);
    if (finding.other() != null) {
      addRows(finding.other(), rows);
    }
    appendTable(rows, text);
  }

  private void addRows(Call call, List<CallRow> rows) {
    boolean isAccess = call.action().equals("read") || call.action().equals("write");
    String actor =
        call.stream() != null ? "on stream " + cell(call.stream()) : isAccess ? "on the host" : "";
    List<String> site = call.site();
    rows.add(
        new CallRow(
            call.action(), actor, location(call), site.isEmpty() ? "" : source(site.getFirst())));
    for (int i = 1; i < Math.min(site.size(), MAX_FRAMES); i++) {
      rows.add(new CallRow("", "  called from", cell(site.get(i)), source(site.get(i))));
    }
  }

  private String source(String frame) {
    return escape(sources.line(frame).orElse(""));
  }

  private void appendTable(List<CallRow> rows, StringBuilder text) {
    int actionWidth = 0;
    int actorWidth = 0;
    int locationWidth = 0;
    for (CallRow row : rows) {
      actionWidth = Math.max(actionWidth, row.action.length());
      actorWidth = Math.max(actorWidth, row.actor.length());
      locationWidth = Math.max(locationWidth, row.location.length());
    }
    for (CallRow row : rows) {
      text.append("  ").append(row.action).repeat(' ', actionWidth - row.action.length() + 2);
      if (actorWidth > 0) {
        text.append(row.actor).repeat(' ', actorWidth - row.actor.length() + 3);
      }
      text.append(terminal.location(row.location));
      if (!row.source.isEmpty()) {
        text.repeat(' ', locationWidth - row.location.length() + 3).append(row.source);
      }
      text.append('\n');
    }
  }

  /** Escapes and shortens a text. A long path keeps its end, which says the most. */
  static String cell(String text) {
    return escape(
        text.length() <= MAX_CELL_CHARS
            ? text
            : "..." + text.substring(text.length() - MAX_CELL_CHARS));
  }
}
